mod events;
mod protocol;
mod store;
