# One distsim command on Kubernetes, with KubeRay 1.6 or newer. The cluster is removed when it ends.
# Replace each value that starts with REPLACE. See docs/clusters.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: distsim
spec:
  entrypoint: distsim sweep /data/study.toml --out /data/results --address auto
  backoffLimit: 3 # a new attempt resumes from the result folder
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 120
    headGroupSpec:
      # KubeRay submits the job through the dashboard's port. It needs the token, and has no outside address.
      serviceType: ClusterIP
      enableIngress: false
      rayStartParams:
        num-cpus: "0"
        disable-usage-stats: "true"
      template:
        spec:
          restartPolicy: Never
          securityContext: &user
            runAsNonRoot: true
            runAsUser: 1000
            fsGroup: 1000
          containers:
            - name: head
              image: &image REPLACE-with-your-registry/distsim:latest
              resources:
                requests: &head-size { cpu: "2", memory: 8Gi }
                limits: *head-size
              volumeMounts: &mounts
                - { name: data, mountPath: /data }
          volumes: &volumes
            - name: data
              persistentVolumeClaim:
                claimName: REPLACE-with-a-read-write-many-claim
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 1 # distsim sizes its actors by the workers that it can see
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            securityContext: *user
            containers:
              - name: worker
                image: *image
                resources:
                  requests: &worker-size { cpu: "14", memory: 52Gi }
                  limits: *worker-size
                volumeMounts: *mounts
            volumes: *volumes
