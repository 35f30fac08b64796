//! Images that travel through stores, hubs, public copies and registries, to people with no Docker.

mod with_docker;
mod with_tools;
