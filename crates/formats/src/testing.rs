//! For tests: what imported rules answer.

use tapline_model::Headers;
use tapline_rules::{Answer, Content, Imagined, Live, Request, Response, RuleSet};

use crate::{Imported, Input};

pub(crate) fn input(text: &str) -> Input<'static> {
    Input::inline(text.as_bytes(), &|path| Ok(path.to_owned())).unwrap()
}

/// All that the reply would say, a note to a line.
pub(crate) fn notes(imported: &Imported) -> String {
    imported.left_out.iter().chain(&imported.warnings).map(|note| format!("{}: {}\n", note.about, note.why)).collect()
}

pub(crate) struct Mock(RuleSet);

impl Mock {
    pub fn of(imported: &Imported) -> Self {
        Self(
            RuleSet::default()
                .replaced(imported.rules.iter().map(|rule| Live::new(rule.clone(), 0, 0)).collect(), false),
        )
    }

    /// From a method, a path and perhaps a body, to the status and the body; or `-` if no rule answers.
    pub fn answer(&self, request: &str) -> String {
        let mut words = request.splitn(3, ' ');
        let (method, url) = (words.next().unwrap(), format!("http://a.test{}", words.next().unwrap()));
        let body = words.next().unwrap_or_default();
        let kind = if body.starts_with('{') { "application/json" } else { "application/x-www-form-urlencoded" };
        let headers = Headers::from_iter([("content-type", kind)]);
        let request = Request { body: Some(body.as_bytes()), ..Request::new(method, &url, &headers) };
        match self.0.plan(&request, &Imagined(0)).map(|plan| plan.answer) {
            Some(Answer::Respond(Response { status, content: Content::Whole(body), .. })) => {
                format!("{status} {}", String::from_utf8_lossy(&body))
            }
            _ => "-".into(),
        }
    }

    #[track_caller]
    pub fn answers(&self, cases: &[(&str, &str)]) {
        for (request, wanted) in cases {
            assert_eq!(self.answer(request), *wanted, "{request}");
        }
    }
}
