//! Uploading files that the client may read.

use tapline_model::{Action, Result, Upload};
use tapline_proof::step::Meaning;

use crate::arguments::check_count;
use crate::context::Context;
use crate::effects::Effects;
use crate::operation::Operation;
use crate::{Group, Needs, Spec};

impl Operation for Upload {
    const SPEC: Spec = Spec::acts("upload", Group::Input)
        .needed_for("attach file")
        .needs(Needs::Action)
        .example(r#"{"paths":["fixtures/avatar.png"],"target":"button \"Choose photo\""}"#);
    type Output = Effects;

    fn check(&self, _: &Context) -> Result<()> {
        check_count("paths", self.paths.len(), 0, 100)
    }

    fn meaning(&self) -> Meaning {
        Meaning::Input(Action::Upload(self.clone()))
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        let allowed = self.paths.iter().map(|path| Ok(cx.readable_file(path)?.0)).collect::<Result<_>>()?;
        cx.perform(Action::Upload(Self { allowed, ..self })).await
    }
}
