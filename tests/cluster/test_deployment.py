"""What can be checked of the files in cluster/ without a cloud, a Kubernetes or a Slurm."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import ray
import yaml

ROOT = Path(__file__).parents[2]
CLUSTER = ROOT / "cluster"


def shellcheck(script):
    command = [Path(sys.executable).with_name("shellcheck"), "--shell=bash", "-"]
    checked = subprocess.run(command, input=script, text=True, capture_output=True)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("cloud", ["aws", "gcp"])
def test_launcher_file_fits_rays_schema_and_is_closed(cloud):
    config = yaml.safe_load((CLUSTER / f"{cloud}.yaml").read_text())
    schema = json.loads((Path(ray.__file__).parent / "autoscaler" / "ray-schema.json").read_text())
    jsonschema.validate(config, schema)
    assert config["auth_mode"] == "token"
    assert "--include-dashboard=false" in config["head_start_ray_commands"][-1]
    kinds = config["available_node_types"]
    assert "spot" not in json.dumps(kinds[config["head_node_type"]]).lower()
    assert "spot" in json.dumps(kinds["spot"]["node_config"]).lower()
    assert kinds["spot"]["min_workers"] == 0 < kinds["spot"]["max_workers"]
    commands = [line for key, lines in config.items() if key.endswith("_commands") for line in lines]
    # Both notes are about quoting that is meant: Ray expands the tilde, and the login shell expands $HOME.
    shellcheck("\n".join(["# shellcheck disable=SC2016,SC2088", *commands]))


def test_ray_job_has_valid_pods_and_no_open_port():
    job = yaml.safe_load((CLUSTER / "rayjob.yaml").read_text())
    cluster = job["spec"]["rayClusterSpec"]
    assert (job["apiVersion"], job["kind"], cluster["authOptions"]) == (
        "ray.io/v1",
        "RayJob",
        {"mode": "token"},
    )
    head = cluster["headGroupSpec"]
    assert (head["serviceType"], head["enableIngress"]) == ("ClusterIP", False)
    for group in [head, *cluster["workerGroupSpecs"]]:
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, **group["template"]}
        kubernetes_validate.validate(pod, kubernetes_validate.latest_version(), strict=True)
    assert shlex.split(job["spec"]["entrypoint"])[-2:] == ["--address", "auto"]


def test_slurm_script_passes_shellcheck_and_is_closed():
    script = (CLUSTER / "slurm.sh").read_text()
    shellcheck(script)
    assert "RAY_AUTH_MODE=token" in script and "--include-dashboard=false" in script


def test_image_copies_files_that_exist_and_drops_root():
    lines = (CLUSTER / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    steps = [line.split(maxsplit=1) for line in lines if line and not line.startswith("#")]
    sources = [source for verb, rest in steps if verb == "COPY" for source in rest.split()[:-1]]
    assert sources and all((ROOT / source).exists() for source in sources)
    shellcheck("\n".join(rest for verb, rest in steps if verb == "RUN"))
    assert dict(steps)["USER"] == "1000" and "RAY_AUTH_MODE=token" in dict(steps)["ENV"]


def test_every_file_names_the_same_ray():
    texts = [(CLUSTER / name).read_text() for name in ("aws.yaml", "gcp.yaml", "rayjob.yaml", "Dockerfile")]
    versions = {re.search(r'(?:ray\[default\]==|rayVersion: ")([\d.]+)', text)[1] for text in texts}
    assert len(versions) == 1
