//! Threads for the requests that take computing, so that they hold up no connection.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;

/// One thread a core, which also bounds how many large bodies are worked on at once.
static POOL: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().enable_all().build().expect("the system gives an event queue"));

pub(super) fn spawn(work: impl Future<Output: Send> + Send + 'static) {
    POOL.spawn(work);
}

/// Dropping this ends the work at its next wait and no sooner, so the request of a client that has left is still logged.
pub(super) async fn run<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (mut tell, told) = oneshot::channel();
    spawn(async move {
        tokio::select! {
            biased;
            done = work => drop(tell.send(done)),
            () = tell.closed() => {}
        }
    });
    told.await.expect("the work ends unless it panics")
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::task::{Context, Waker};
    use std::time::Duration;

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(60);

    #[tokio::test]
    async fn the_calling_thread_goes_on_while_the_work_blocks() {
        let (tell, told) = mpsc::channel();
        tokio::spawn(async move { tell.send("served") });
        assert_eq!(run(async move { told.recv_timeout(PATIENCE) }).await, Ok("served"));
    }

    #[test]
    fn abandoned_work_runs_to_its_first_wait_and_is_dropped() {
        let (tell, told) = mpsc::channel();
        let work = async move {
            tell.send("logged").unwrap();
            std::future::pending::<()>().await;
        };
        assert!(Box::pin(run(work)).as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        let heard = [(); 2].map(|()| told.recv_timeout(PATIENCE));
        assert_eq!(heard, [Ok("logged"), Err(mpsc::RecvTimeoutError::Disconnected)]);
    }
}
