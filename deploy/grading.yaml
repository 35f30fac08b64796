# Where tests run, and the account that may run them. Nothing secret lives in this namespace, since
# whoever can create a Job here could mount it.
apiVersion: v1
kind: Namespace
metadata:
  name: benchproof-jobs
  labels:
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: benchproof-deny-all
  namespace: benchproof-jobs
spec:
  podSelector:
    matchLabels:
      benchproof/network: closed
  policyTypes: [Ingress, Egress]
---
# The hub, the graders and their keys.
apiVersion: v1
kind: Namespace
metadata:
  name: benchproof
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: grader
  namespace: benchproof
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: grader
  namespace: benchproof-jobs
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, list, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  # An exec over WebSocket is a `get`; from Kubernetes 1.35 it needs `create` as well.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    resourceNames: [benchproof-deny-all]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: grader
  namespace: benchproof-jobs
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: grader
subjects:
  - kind: ServiceAccount
    name: grader
    namespace: benchproof
