//! The MCP server, over standard input and output.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tapline_engine::{Front, Progress};
use tapline_model::{Code, Context, Result};
use tapline_ops::{Definition, Effect, Outcome, Reply, Request};
use tokio::sync::watch;

use crate::session::Session;
use crate::settings::Resolved;

/// The least time between two progress notifications of a call.
const PROGRESS_PACE: Duration = Duration::from_millis(250);

struct Server {
    session: Arc<Session>,
    listed: Vec<&'static Definition>,
}

pub async fn serve(mut resolved: Resolved) -> Result<()> {
    let listed = tapline_ops::listed(&resolved.tools, resolved.identity.settings.readonly)?;
    resolved.identity.front =
        Front::Mcp { listed: listed.iter().map(|definition| definition.spec.name.to_owned()).collect() };
    let session = Arc::new(Session::new(resolved));
    let serving = async {
        match (Server { session: session.clone(), listed }).serve(rmcp::transport::stdio()).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            started => started
                .or_code(Code::InvalidArgument, "the MCP handshake failed")?
                .waiting()
                .await
                .map(drop)
                .or_code(Code::Internal, "serving MCP"),
        }
    };
    let served = tokio::select! {
        served = serving => served,
        () = crate::interrupted() => Ok(()),
    };
    session.close().await;
    served
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tapline", env!("CARGO_PKG_VERSION")))
            .with_instructions(tapline_ops::instructions(&self.listed))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.listed.iter().map(|definition| tool(definition)).collect()))
    }

    /// An operation that is not listed is answered too: the list saves tokens, and is no policy.
    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let request = Request {
            tool: call.name.into(),
            args: call.arguments.unwrap_or_default().into(),
            json: false,
            unreachable: None,
        };
        context.client_info().into_iter().for_each(|client| self.session.introduce(client.name));
        let (progress, heard) = watch::channel(Progress::default());
        let reply = tokio::select! {
            reply = self.session.call(request, progress) => reply,
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
            never = relay(heard, &context) => never,
        };
        let mut content = vec![ContentBlock::text(reply.whole_text())];
        content.extend(reply.pictures.into_iter().map(|picture| ContentBlock::image(picture.base64, picture.mime)));
        Ok(if reply.outcome == Outcome::Done {
            CallToolResult::success(content)
        } else {
            CallToolResult::error(content)
        }
        .into())
    }
}

fn tool(definition: &Definition) -> Tool {
    let annotations = match definition.spec.effect {
        Effect::Reads => ToolAnnotations::new().read_only(true),
        effect => ToolAnnotations::new().read_only(false).destructive(effect == Effect::Destroys),
    };
    Tool::new(definition.spec.name, definition.summary().replace('`', ""), definition.input_schema())
        .with_annotations(annotations)
}

/// MCP wants each notification's progress to be greater than the last.
async fn relay(mut heard: watch::Receiver<Progress>, context: &RequestContext<RoleServer>) -> Reply {
    let mut last = None;
    while let (Some(token), Ok(())) = (context.meta.get_progress_token(), heard.changed().await) {
        let Progress { done, total, message } = heard.borrow_and_update().clone();
        if Some(done) > last {
            last = Some(done);
            let _ = context
                .peer
                .notify_progress(
                    ProgressNotificationParam::new(token, done as f64).with_total(total as f64).with_message(message),
                )
                .await;
            tokio::time::sleep(PROGRESS_PACE).await;
        }
    }
    std::future::pending().await
}
