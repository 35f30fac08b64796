# Apply grading.yaml first. docs/scale.md has the steps.
apiVersion: v1
kind: Service
metadata:
  name: hub
  namespace: benchproof
spec:
  selector:
    app: hub
  ports:
    - port: 8750
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hub
  namespace: benchproof
spec:
  # A log has one writer. Readers are served by the public copy.
  replicas: 1
  serviceName: hub
  selector:
    matchLabels:
      app: hub
  template:
    metadata:
      labels:
        app: hub
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # The operator makes the store elsewhere and copies it in, so their key never comes here.
        - name: await-store
          image: localhost/benchproof:0.1.0
          command: [sh, -c, "until test -d /volume/store; do sleep 2; done"]
          securityContext: &locked
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: store, mountPath: /volume}
      containers:
        - name: hub
          image: localhost/benchproof:0.1.0
          args:
            - serve
            - --store=/volume/store
            - --listen=0.0.0.0:8750
            # Not in the Service, so an Ingress does not reach it. Prometheus scrapes the pod.
            - --metrics=0.0.0.0:8751
            - --publish=$(PUBLIC_COPY)
          envFrom:
            # PUBLIC_COPY (s3://BUCKET/PATH), and the AWS_* variables that reach it.
            - secretRef:
                name: public-copy
          ports:
            - containerPort: 8750
            - {name: metrics, containerPort: 8751}
          readinessProbe:
            httpGet: {path: /healthz, port: 8750}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext: *locked
          volumeMounts:
            - {name: store, mountPath: /volume}
            - {name: home, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
    # What the hub last signed. It is kept apart, so that a store restored from a backup is noticed.
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
