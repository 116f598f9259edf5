# A Ray cluster on AWS: one on-demand head, and spot workers that come and go with the work.
# Replace each value that starts with REPLACE. See docs/clusters.md.
cluster_name: distsim
auth_mode: token
max_workers: 16
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  availability_zone: us-east-1a # one zone: traffic between zones is slower, and is billed
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: { CPU: 0 } # keeps the driver's machine free of work
    node_config:
      InstanceType: m7i.xlarge
      ImageId: &image REPLACE-with-the-Ubuntu-24.04-image-of-the-region
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: { VolumeSize: 100, VolumeType: gp3, Encrypted: true }
      MetadataOptions: &metadata { HttpTokens: required }
  spot:
    min_workers: 0
    max_workers: 16
    resources: { CPU: 16, memory: 44000000000 } # memory: the 70% outside Ray's object store
    node_config:
      InstanceType: m7i.4xlarge
      InstanceMarketOptions: { MarketType: spot }
      # The head's role needs iam:PassRole for this profile's role.
      IamInstanceProfile: { Name: REPLACE-with-a-profile-that-may-use-your-bucket }
      ImageId: *image
      BlockDeviceMappings: *disk
      MetadataOptions: *metadata

# Build the wheel into dist/ first, and run `ray up` from the project's root.
file_mounts:
  ~/distsim-wheel: dist
cluster_synced_files: []

setup_commands:
  - sudo apt-get update && sudo apt-get -o DPkg::Lock::Timeout=300 install -y python3-venv
  - python3 -m venv ~/venv
  - ~/venv/bin/pip install ~/distsim-wheel/distsim-*.whl "ray[default]==2.61.0" boto3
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
