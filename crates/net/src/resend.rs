//! Sending a request of tapline's own as the proxy would pass one on: under a rule's plan, and onto a timeline.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use tapline_model::{Code, Context, Exchange, Phase, Result};
use tapline_rules::{Edits, Plan};
use tokio::sync::oneshot;

use crate::{Call, Log, Machine, Record, Reply, Upstream, carry_out, forward};

/// Gives the exchange as it ended. A request that fails is no error: its exchange says how.
pub async fn resend(
    mut exchange: Exchange,
    plan: Option<Plan>,
    upstream: &Upstream,
    log: Arc<dyn Log>,
    within: Duration,
) -> Result<Exchange> {
    let mut call = Call::own(&exchange).or_code(Code::InvalidArgument, "the request cannot be sent")?;
    call.parts.extensions = crate::head::letter_case(&exchange.request_headers).await;
    plan.iter().for_each(|plan| plan.answer.mark(plan.rule, &mut exchange));
    let (record, (tell, ended)) = (Record::new(exchange, Some(log)), oneshot::channel());
    record.on_end(move |exchange| drop(tell.send(exchange.clone())));
    let send = async {
        let reply = match plan {
            Some(plan) => carry_out(call, (plan.delay, plan.answer), upstream, Arc::new(Machine), record.clone()).await,
            None => forward::forward(call, Edits::default(), upstream, record.clone(), None).await,
        };
        if let Reply::Response(mut response) = reply {
            // The record keeps its copy of what is read.
            while let Some(Ok(_)) = response.frame().await {}
        }
    };
    match tokio::time::timeout(within, Box::pin(send)).await {
        Ok(()) => record.end(),
        Err(_) => record.fail(Phase::Response, format!("no whole answer within {} ms", within.as_millis())),
    }
    ended.await.or_code(Code::Internal, "the request left no record")
}
