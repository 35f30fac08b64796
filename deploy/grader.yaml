# Apply grading.yaml first. docs/scale.md has the steps.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: grader
  namespace: benchproof
spec:
  # It only waits on Jobs, so raise --workers before you add graders.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: grader
  template:
    metadata:
      labels:
        app: grader
    spec:
      serviceAccountName: grader
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10000
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: login
          image: localhost/benchproof:0.1.0
          args: [login, "http://hub:8750", --trust=/secret/trust, --key=/secret/key]
          securityContext: &locked
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts: &mounts
            - {name: secret, mountPath: /secret, readOnly: true}
            - {name: home, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: grader
          image: localhost/benchproof:0.1.0
          args:
            - grade
            - --watch
            - --key=/secret/key
            - --sandbox=kubernetes
            - --kube-namespace=benchproof-jobs
            - --workers=20
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 8Gi}
          securityContext: *locked
          volumeMounts: *mounts
      volumes:
        - name: secret
          secret:
            secretName: grader
            defaultMode: 0440
        - name: home
          emptyDir: {}
        # It outlives a crash, so the restarted grader knows its old Jobs and deletes them at once.
        - name: tmp
          emptyDir: {}
