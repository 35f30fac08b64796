"""Harbor's Docker environment, for an engine that has no route out."""

from harbor.environments.docker.docker import DockerEnvironment


class Offline(DockerEnvironment):
    """The network is closed already, so the sidecar that would close it need not be pulled."""

    @staticmethod
    def _requires_egress_control(**_):
        return False

    @property
    def capabilities(self):
        return super().capabilities.model_copy(update={"disable_internet": True})
