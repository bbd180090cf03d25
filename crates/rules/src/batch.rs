//! A GraphQL batch, in which a rule for one operation answers that operation alone.

use bytes::Bytes;
use serde_json::value::RawValue;
use tapline_model::Headers;

use crate::{Answer, Asked, Content, Edits, JsonText, Outcome, Plan, Request, Response, Rule};

/// The text of each operation, if the request is a batch.
pub(crate) fn operations<'a>(asked: &Asked<'a>) -> Option<Vec<&'a RawValue>> {
    let body = asked.request.body.filter(|body| body.trim_ascii_start().starts_with(b"["))?;
    let all: Vec<&RawValue> = serde_json::from_slice(body).ok()?;
    (!all.is_empty() && all.len() == asked.operations().len()).then_some(all)
}

/// A rule that fails, gives another status or answers with a list is meant for the whole request.
pub(crate) fn is_for_one_operation(rule: &Rule) -> bool {
    let is_one_answer = |step: &Outcome| match step {
        Outcome::Respond(respond) if respond.status == 200 && respond.dribble.is_none() => {
            let is_object = |text: &String| text.trim_start().starts_with('{');
            respond.json.as_ref().is_some_and(JsonText::is_object) || respond.body.as_ref().is_some_and(is_object)
        }
        _ => false,
    };
    (rule.when.graphql.is_some() || rule.when.variables.is_some()) && rule.then.steps().iter().all(is_one_answer)
}

/// The operations that `plan_one` has no answer for go to the server, and only those.
pub(crate) fn plan(request: &Request, all: &[&RawValue], plan_one: impl Fn(&Asked) -> Option<Plan>) -> Option<Plan> {
    let alone = |one: &&RawValue| plan_one(&Asked::new(Request { body: Some(one.get().as_bytes()), ..*request }));
    let plans: Vec<_> = all.iter().map(alone).collect();
    let answers: Vec<_> = plans.iter().map(|plan| plan.as_ref()?.answer.body().cloned()).collect();
    let delay = plans.iter().flatten().map(|plan| plan.delay).max()?;
    let mut plans = plans.into_iter().flatten();
    let first = plans.next()?;
    let rest: Vec<_> = all.iter().zip(&answers).filter(|(_, answer)| answer.is_none()).map(|(one, _)| one).collect();
    let answer = match first.answer {
        Answer::Respond(mut response) if rest.is_empty() => {
            for plan in plans {
                if let Answer::Respond(other) = plan.answer {
                    add_headers(&mut response.headers, other.headers);
                }
            }
            Answer::Respond(Response { content: Content::Whole(join(&answers, b"[]")?), ..response })
        }
        _ => {
            let request_body = Some(serde_json::to_vec(&rest).ok()?.into());
            Answer::Forward(Box::new(Edits { request_body, batch: answers, ..Edits::default() }))
        }
    };
    Some(Plan { delay, answer, ..first })
}

/// Each cookie is kept. Of any other header, the first answer's counts.
fn add_headers(all: &mut Headers, more: Headers) {
    for header in more.0 {
        let is_new_cookie = header.name.eq_ignore_ascii_case("set-cookie") && !all.0.contains(&header);
        if is_new_cookie || all.get(&header.name).is_none() {
            all.0.push(header);
        }
    }
}

/// `None` unless the server has given a list with one answer for each gap.
pub(crate) fn join(answers: &[Option<Bytes>], from_server: &[u8]) -> Option<Bytes> {
    let mut given = serde_json::from_slice::<Vec<&RawValue>>(from_server).ok()?.into_iter();
    let all = answers.iter().map(|own| own.as_deref().or_else(|| Some(given.next()?.get().as_bytes())));
    let list = all.collect::<Option<Vec<_>>>()?.join(&b","[..]);
    given.next().is_none().then(|| [b"[", &list[..], b"]"].concat().into())
}
