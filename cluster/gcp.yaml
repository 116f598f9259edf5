# A Ray cluster on Google Cloud: one on-demand head, and spot workers that come and go with the work.
# Replace each value that starts with REPLACE. See docs/clusters.md.
cluster_name: distsim
auth_mode: token
max_workers: 16
idle_timeout_minutes: 5

provider:
  type: gcp
  project_id: REPLACE-with-your-project
  region: us-central1
  availability_zone: us-central1-a
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: { CPU: 0 } # keeps the driver's machine free of work
    node_config:
      machineType: n2-standard-4
      disks: &disk
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 100
            sourceImage: projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
  spot:
    min_workers: 0
    max_workers: 16
    resources: { CPU: 16, memory: 44000000000 } # memory: the 70% outside Ray's object store
    node_config:
      machineType: n2-standard-16
      disks: *disk
      scheduling:
        - provisioningModel: SPOT
          instanceTerminationAction: DELETE

# Build the wheel into dist/ first, and run `ray up` from the project's root.
file_mounts:
  ~/distsim-wheel: dist
cluster_synced_files: []

setup_commands:
  - sudo apt-get update && sudo apt-get -o DPkg::Lock::Timeout=300 install -y python3-venv
  - python3 -m venv ~/venv
  - ~/venv/bin/pip install ~/distsim-wheel/distsim-*.whl "ray[default]==2.61.0" google-api-python-client cryptography
  - grep -q venv/bin ~/.bashrc || echo 'export PATH="$HOME/venv/bin:$PATH"' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536;
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
    --include-dashboard=false --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address="$RAY_HEAD_IP:6379"
