//! The plan runner, with no page around it.

use std::{
    cell::{Cell, RefCell},
    ops::ControlFlow,
    rc::Rc,
};

use kwire_shared::{
    admin::{Batch, Outcome, Plan, topics::CreateTopic},
    plans::{Runner, Storage, StorageError},
};

use crate::{eventually, with_client};

#[derive(Clone, Default)]
struct Memory {
    text: Rc<RefCell<Option<String>>>,
    is_full: Rc<Cell<bool>>,
}

impl Storage for Memory {
    fn read(&self) -> Option<String> {
        self.text.borrow().clone()
    }

    fn write(&self, text: &str) -> Result<(), StorageError> {
        if self.is_full.get() {
            return Err(StorageError::Refused("it is full".into()));
        }
        self.text.replace(Some(text.into()));
        Ok(())
    }
}

#[test]
fn another_runner_finishes_a_stopped_batch_and_a_full_storage_loses_no_entry() {
    with_client(async |client| {
        let client = &client;
        let names = ["run-1", "run-2", "run-3"];
        let batch = Batch::new("Create three", names.map(|name| CreateTopic::new(name, Some(1), Some(1))));
        let (storage, plan) = (Memory::default(), Plan::new(client, batch).await.unwrap());
        let after_one =
            |so_far: &[Outcome]| if so_far.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let mut stored_halfway = None;
        let mut watch = |so_far: &[Outcome]| {
            stored_halfway = storage.read();
            after_one(so_far)
        };
        let first = Runner::new(storage.clone()).apply(client, &plan, None, &mut watch).await;
        assert_eq!(Vec::from_iter(first.outcomes.iter().map(Outcome::is_done)), [true, false, false]);

        // As if the first host had died there.
        storage.text.replace(stored_halfway);
        let next = Runner::new(storage.clone());
        let rest = next.take_up(&next.abandoned()[0]).unwrap();
        let plan = Plan::new(client, rest).await.unwrap();
        storage.is_full.set(true);
        let second = next.apply(client, &plan, Some(first.id), &mut |_| ControlFlow::Continue(())).await;
        assert_eq!(second.unstored, Some(StorageError::Refused("it is full".into())));
        assert_eq!(Vec::from_iter(next.entries().iter().map(|entry| entry.done)), [2, 1]);
        assert_eq!((next.abandoned(), next.unstored()), (Vec::new(), 2));
        for name in names {
            eventually(async || client.begin("Look").topic(name).await.is_ok()).await;
        }
    });
}
