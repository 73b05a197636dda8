//! Both ends of the governed protocol.

mod behaviour;
mod desk;
mod events;
mod first_server;
mod quirks;
mod quirks_of_approval;
mod sessions;
mod support;
mod untrusted_client;
mod world;
