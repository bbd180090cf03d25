//! The MCP server.
//!
//! Up to the protocol of 2025-11-25 a client has a connection, over which the server can ask and notify. From 2026-07-28
//! each request stands alone: a question is a result that the client answers by calling again.

mod batches;
mod calls;
mod http;
mod questions;
mod resources;
mod roots;

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, GetPromptRequestParams, GetPromptResponse, GetPromptResult,
    Implementation, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult,
    PaginatedRequestParams, Prompt, PromptArgument, PromptMessage, ReadResourceRequestParams, ReadResourceResponse,
    ResourceUpdatedNotificationParam, Role, ServerCapabilities, ServerConfig, SubscribeRequestParams,
    SubscriptionFilter, Tool, ToolAnnotations, UnsubscribeRequestParams,
};
use rmcp::service::{RequestContext, ServerInitializeError, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tapline_engine::Front;
use tapline_model::{Code, Context, Result};
use tapline_ops::{Definition, Effect};

use tokio::sync::OnceCell;

use self::calls::Caller;
use self::resources::{Watch, Watching};
use crate::session::Session;
use crate::settings::Resolved;
use crate::skills::SKILLS;

type Asked = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

struct Server {
    /// For a client with a connection.
    own: Arc<Caller>,
    /// For all those without one.
    shared: Arc<Caller>,
    /// In place of `own`, if the client's roots have named its project. Only over stdio, where it has one client.
    located: Option<Arc<OnceCell<Option<Arc<Caller>>>>>,
    listed: Vec<&'static Definition>,
    watching: Watching,
}

pub async fn serve(mut resolved: Resolved, http: Option<u16>, json: bool) -> Result<()> {
    let listed = tapline_ops::listed(&resolved.tools, resolved.identity.settings.readonly)?;
    resolved.identity.front =
        Front::Mcp { listed: listed.iter().map(|definition| definition.spec.name.to_owned()).collect() };
    let shared = Caller::new(Session::new(resolved));
    let server = {
        let shared = shared.clone();
        move |own| Server {
            own,
            shared: shared.clone(),
            located: None,
            listed: listed.clone(),
            watching: Watching::default(),
        }
    };
    let located = Arc::<OnceCell<Option<Arc<Caller>>>>::default();
    let serving = async {
        if let Some(port) = http {
            let first = shared.clone();
            let connect = move || server(Caller::new(first.session.sibling()));
            return http::serve(&shared.session.resolved.home, port, json, connect).await;
        }
        let server = Server { located: Some(located.clone()), ..server(shared.clone()) };
        let (transport, output) = batches::stdio();
        let served = match server.serve(transport).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            started => started
                .or_code(Code::InvalidArgument, "the MCP handshake failed")?
                .waiting()
                .await
                .map(drop)
                .or_code(Code::Internal, "serving MCP"),
        };
        let _ = output.await;
        served
    };
    let served = tokio::select! {
        served = serving => served,
        () = crate::platform::interrupted() => Ok(()),
    };
    located.get().and_then(Option::as_ref).unwrap_or(&shared).session.close().await;
    served
}

fn has_connection(context: &Asked) -> bool {
    context.protocol_version().is_none_or(|version| version.has_initialize())
}

impl Server {
    async fn caller(&self, context: &Asked) -> &Arc<Caller> {
        let mut caller = if has_connection(context) { &self.own } else { &self.shared };
        if let Some(located) = &self.located {
            let locate =
                async || Some(Caller::new(Session::new(roots::locate(&caller.session.resolved, context).await?)));
            caller = located.get_or_init(locate).await.as_ref().unwrap_or(caller);
        }
        context.client_info().into_iter().for_each(|client| caller.session.introduce(client.name));
        caller
    }

    fn tool(&self, definition: &Definition) -> Tool {
        let annotations = match definition.spec.effect {
            effect if effect == Effect::Reads || self.shared.session.resolved.identity.settings.readonly => {
                ToolAnnotations::new().read_only(true)
            }
            effect => ToolAnnotations::new().read_only(false).destructive(effect == Effect::Destroys),
        };
        Tool::new(definition.spec.name, definition.summary().replace('`', ""), definition.input_schema())
            .with_annotations(annotations)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let offered = ServerCapabilities::builder().enable_tools().enable_prompts().enable_resources();
        ServerConfig::new(offered.enable_resources_subscribe().build())
            .with_server_info(Implementation::new("tapline", env!("CARGO_PKG_VERSION")))
            .with_instructions(tapline_ops::instructions(
                &self.listed,
                self.shared.session.resolved.identity.settings.readonly,
            ))
    }

    async fn list_tools(&self, _: Page, _: Asked) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.listed.iter().map(|definition| self.tool(definition)).collect()))
    }

    /// An operation that is not listed is answered too: the list saves tokens, and is no policy.
    async fn call_tool(&self, call: CallToolRequestParams, context: Asked) -> Result<CallToolResponse, ErrorData> {
        self.caller(&context).await.call(call, &context).await
    }

    async fn list_prompts(&self, _: Page, _: Asked) -> Result<ListPromptsResult, ErrorData> {
        let task = PromptArgument::new("task").with_description("What to work on, and where").with_required(false);
        let prompts =
            SKILLS.iter().map(|skill| Prompt::new(skill.name, Some(skill.description()), Some(vec![task.clone()])));
        Ok(ListPromptsResult::with_all_items(prompts.collect()))
    }

    async fn get_prompt(&self, asked: GetPromptRequestParams, _: Asked) -> Result<GetPromptResponse, ErrorData> {
        let Some(skill) = SKILLS.iter().find(|skill| skill.name == asked.name) else {
            let names = SKILLS.each_ref().map(|skill| skill.name).join(", ");
            return Err(ErrorData::invalid_params(format!("there is no such prompt; there are {names}"), None));
        };
        let task =
            asked.arguments.as_ref().and_then(|given| given.get("task")?.as_str()).filter(|task| !task.is_empty());
        let text = task.iter().fold(skill.body().to_owned(), |text, task| format!("{text}\n\nThe task: {task}"));
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)])
            .with_description(skill.description())
            .into())
    }

    async fn list_resources(&self, _: Page, context: Asked) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(resources::list(&self.caller(&context).await.session).await))
    }

    async fn list_resource_templates(&self, _: Page, _: Asked) -> Result<ListResourceTemplatesResult, ErrorData> {
        Ok(ListResourceTemplatesResult::with_all_items(resources::templates()))
    }

    async fn read_resource(
        &self,
        asked: ReadResourceRequestParams,
        context: Asked,
    ) -> Result<ReadResourceResponse, ErrorData> {
        resources::read(&self.caller(&context).await.session, asked.uri).await.map(Into::into)
    }

    async fn subscribe(&self, asked: SubscribeRequestParams, context: Asked) -> Result<(), ErrorData> {
        let caller = self.caller(&context).await.clone();
        let mut watch = Watch::begin(&caller.session, vec![asked.uri.clone()]).await?;
        self.watching.add(asked.uri, async move {
            loop {
                for uri in watch.changes(&caller.session).await {
                    let _ = context.peer.notify_resource_updated(ResourceUpdatedNotificationParam::new(uri)).await;
                }
            }
        })
    }

    async fn unsubscribe(&self, asked: UnsubscribeRequestParams, _: Asked) -> Result<(), ErrorData> {
        self.watching.remove(&asked.uri);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = requested.clone();
        accepted.resource_subscriptions.iter_mut().for_each(resources::keep_watchable);
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let session = &self.caller(context.request_context()).await.session;
        let mut watch =
            Watch::begin(session, context.accepted().resource_subscriptions.clone().unwrap_or_default()).await?;
        loop {
            let changed = tokio::select! {
                changed = watch.changes(session) => changed,
                () = context.cancelled() => return Ok(()),
            };
            for uri in changed {
                let _ = context.sink().notify_resource_updated(uri).await;
            }
        }
    }
}
