//! The clients that a namespace is capturing for.

use std::sync::{Arc, Weak};

use crate::Client;

/// One that has gone stays listed until it is forgotten, since its tab or its proxy may outlast it.
#[derive(Default)]
pub(super) struct Clients(Vec<Member>);

struct Member {
    /// All of the user's commands have the same.
    number: u64,
    connection: Weak<()>,
}

impl Member {
    fn is_connected(&self) -> bool {
        self.connection.strong_count() > 0
    }

    fn is(&self, client: &Client) -> bool {
        self.connection.as_ptr() == Arc::as_ptr(&client.connection)
    }
}

impl Clients {
    pub(super) fn add(&mut self, client: &Client) {
        self.0.retain(|member| member.number != client.number || (member.is_connected() && !member.is(client)));
        self.0.push(Member { number: client.number, connection: Arc::downgrade(&client.connection) });
    }

    pub(super) fn forget_departed(&mut self) {
        self.0.retain(Member::is_connected);
    }

    pub(super) fn has_other_than(&self, client: &Client) -> bool {
        self.0.iter().any(|member| !member.is(client))
    }
}
