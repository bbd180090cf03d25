//! Giving files to a page. They are only ever set on a file input: the target, or the one whose chooser it opens.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tapline_cdp::{Ignored, Session, SessionId};
use tapline_model::{Click, Code, Error, Result, Target, Upload};

use crate::Page;
use crate::aim::{Aimed, Need, Spot};
use crate::world::{Handles, NodeId, Resolved};

/// How long a click gets to open a chooser.
const OPENING: Duration = Duration::from_secs(3);

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Chooser {
    pub mode: String,
    /// Absent for `showOpenFilePicker`, which has no input.
    pub backend_node_id: Option<i64>,
    #[serde(skip)]
    pub session: SessionId,
}

#[derive(Deserialize)]
struct FileInput {
    id: NodeId,
    multiple: bool,
}

/// While it lives, choosers are told to us and not shown.
struct Catching(Vec<Session>);

impl Page {
    /// A file input need not be visible. Anything else must take a click.
    pub(crate) async fn upload_spot(&self, upload: &Upload, patience: Duration) -> Result<Spot> {
        let target: Target = upload.target.clone().map_or_else(|| "css=input[type=file]".parse(), Ok)?;
        let spot = self.await_spot(Some(&target), Need::Presence, None, patience).await?;
        match self.file_input(&spot).await? {
            Some(input) => check_count(upload, input.multiple).map(|()| spot),
            None => self.await_spot(Some(&target), Need::Click, None, patience).await,
        }
    }

    async fn file_input(&self, spot: &Spot) -> Result<Option<FileInput>> {
        self.attempt(&spot.world, "fileInput", json!({ "id": spot.node })).await
    }
}

impl Aimed<'_> {
    pub(crate) async fn upload(&mut self, upload: &Upload) -> Result<()> {
        let world = self.spot.world.clone();
        let (session, node) = match self.page.file_input(&self.spot).await? {
            Some(input) => (world.session.clone(), world.describe(input.id).await?.backend_node_id),
            None => {
                let chooser = self.open_chooser().await?;
                check_count(upload, chooser.mode == "selectMultiple")?;
                let node = chooser.backend_node_id.ok_or_else(|| {
                    Error::new(Code::NotActionable, "the page called showOpenFilePicker, which cannot be given files")
                })?;
                (world.session.connection().session(chooser.session), node)
            }
        };
        if upload.allowed.is_empty() {
            return empty(&session, node).await;
        }
        session
            .call::<Ignored>("DOM.setFileInputFiles", json!({ "files": upload.allowed, "backendNodeId": node }))
            .await?;
        Ok(())
    }

    async fn open_chooser(&mut self) -> Result<Chooser> {
        let page = self.page;
        let catching = Catching([vec![page.session.clone()], page.frame_sessions()].concat());
        let catch = |session: &Session| {
            session.call::<Ignored>("Page.setInterceptFileChooserDialog", json!({ "enabled": true }))
        };
        // Another frame may be stuck, so only the target's own is waited for.
        catching.0.iter().for_each(|session| drop(catch(session)));
        catch(&self.spot.world.session).await?;
        page.chooser.send_replace(None);
        let mut choosers = page.chooser.subscribe();
        self.click(&Click::default()).await?;
        let opened = tokio::time::timeout(OPENING, choosers.wait_for(Option::is_some)).await;
        opened.ok().and_then(|chooser| chooser.ok()?.clone()).ok_or_else(|| {
            let element = self.spot.element.clone().unwrap_or_default();
            Error::new(Code::NotActionable, format!("{element} is no file input, and a click on it opened no chooser"))
                .hint("name the input itself, even if it is hidden: css=input[type=file]")
        })
    }
}

/// The browser takes an empty list for no change.
async fn empty(session: &Session, node: i64) -> Result<()> {
    const EMPTY: &str = "function () {
      this.value = '';
      for (const type of ['input', 'change']) this.dispatchEvent(new Event(type, { bubbles: true }));
    }";
    let handles = Handles::new(session);
    let input: Resolved =
        session.call("DOM.resolveNode", json!({ "backendNodeId": node, "objectGroup": handles.group })).await?;
    let call = json!({ "objectId": input.object.object_id, "functionDeclaration": EMPTY });
    session.call::<Ignored>("Runtime.callFunctionOn", call).await?;
    Ok(())
}

fn check_count(upload: &Upload, multiple: bool) -> Result<()> {
    match upload.allowed.len() {
        count @ 2.. if !multiple => Err(Error::invalid(format!("the input takes one file, not {count}"))),
        _ => Ok(()),
    }
}

impl Drop for Catching {
    fn drop(&mut self) {
        self.0
            .iter()
            .for_each(|session| session.send("Page.setInterceptFileChooserDialog", json!({ "enabled": false })));
    }
}
