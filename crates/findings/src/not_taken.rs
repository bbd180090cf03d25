//! `not-taken`: a control does not hold the value that it was given.

use tapline_model::EventId;

use crate::{Finding, FindingKind, Stretch};

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let Some(action) = stretch.action() else { return Vec::new() };
    let refused = action.touched.iter().filter(|touched| touched.not_taken);
    let finding = |touched: &tapline_model::Touched| {
        let element = touched.element.clone().unwrap_or_default();
        let what =
            if touched.differs { "does not hold the value given" } else { "keeps only an option, and none was chosen" };
        Finding {
            kind: FindingKind::NotTaken,
            ids: vec![EventId::Action(action.id)],
            text: format!("{element} {what}"),
        }
    };
    refused.map(finding).collect()
}
