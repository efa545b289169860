//! Letting a client follow one observer, by a stream or by a socket.

use std::sync::Arc;

use axum::Extension;
use futures_util::future::BoxFuture;
use tokio::sync::OwnedSemaphorePermit;

use crate::error::{Error, ErrorKind, Result};
use crate::host::{Grant, HostedWorld, Session, Subscription};
use crate::http::access::Role;
use crate::http::app::{App, CONNECTIONS_PER_SECOND};
use crate::http::event_id::EventId;
use crate::http::extract::EntityPath;
use crate::http::rate::Sender;
use crate::http::ticket::{self, TicketKey, ValidTicket, unix_seconds};
use crate::registry::LocalCopy;
use crate::world::{ClientState, Event, Format, Life, Resume, WorldState};

/// What a client comes with.
pub struct Request {
    pub path: EntityPath,
    pub copy: Option<Extension<LocalCopy>>,
    pub role: Role,
    pub ticket: Option<String>,
    /// The last that it has.
    pub id: Option<EventId>,
    pub format: Format,
    /// Whether it can send messages too.
    pub is_socket: bool,
}

pub struct Listener {
    pub world: Arc<HostedWorld>,
    pub sender: Sender,
    pub grant: Grant,
    subscription: Subscription,
    /// Outlasts a wait that is cancelled, so that a busy socket does not start it over for ever.
    restart: Option<BoxFuture<'static, Result<Subscription>>>,
    life: Option<Life>,
    format: Format,
    ticket: Option<ValidTicket>,
    _permit: OwnedSemaphorePermit,
}

impl Listener {
    /// `None` if the client has had `closed`, and its observer is still missing.
    pub async fn admit(app: &Arc<App>, request: Request) -> Result<Option<(Self, Session)>> {
        let Request { path, copy, role, ticket, id, format, is_socket } = request;
        // The holder of a bad ticket learns nothing, not even which worlds there are.
        let has_ticket = ticket.is_some();
        let hide_cause = move |error| if has_ticket { TicketKey::refusal() } else { error };
        if !has_ticket {
            role.require(Role::Reader)?;
        }
        let world = copy.map_or_else(|| app.registry.find(&path.world), |copy| Ok(copy.0.0));
        let world = world.map_err(hide_cause)?;
        let observer = world.parse_id(&path.id).map_err(hide_cause)?;
        let check = {
            let (app, observer) = (app.clone(), observer.clone());
            move |state: &WorldState| {
                let key = TicketKey::new(&app.access, state.secret());
                let extension = id.and_then(|id| id.extension);
                let check = |it: String| key.check(&it, &observer, extension, unix_seconds());
                let ticket = ticket.map(check).transpose()?;
                let mark = ticket.as_ref().and_then(|ticket| ticket.grant.mark);
                let is_void = !state.is_living(&observer, mark);
                match (state.known(&observer), id.map(|id| id.client)) {
                    (known, Some(ClientState::Closed)) if is_void || known.is_err() => Ok(None),
                    _ if is_void => Err(Error::unauthenticated("the ticket's entity was removed")),
                    (Err(unknown), None) => Err(unknown),
                    // A token that resumes is owed its last diff and `closed`, even if the entity is gone.
                    _ => Ok(Some((ticket, mark.and(state.life(&observer))))),
                }
            }
        };
        let Some((ticket, life)) = world.read(check).await? else { return Ok(None) };
        let by_role = if role == Role::Writer { Grant::ALL } else { Grant::default() };
        let grant = ticket.as_ref().map_or(by_role, |ticket| ticket.grant);
        let sender = Sender { epoch: world.epoch, id: observer, acts: is_socket && grant.acts() };
        if has_ticket && !app.connection_rate.admit(&sender, 1) {
            let detail = format!(
                "the limit is {CONNECTIONS_PER_SECOND} new connections a second for one entity"
            );
            return Err(Error::new(ErrorKind::TooMany, detail));
        }
        let _permit = app.admit_stream()?;
        let limit = if has_ticket { app.host.limits.max_entity_streams } else { usize::MAX };
        let session = world.open_session(sender.id.clone(), sender.acts, limit)?;
        let resume =
            id.map(|id| Resume { cursor: id.cursor, is_whole: id.client != ClientState::Partial });
        let subscription = world.subscribe((sender.id.clone(), life), resume, format).await?;
        let listener = Self {
            world,
            sender,
            grant,
            subscription,
            restart: None,
            life,
            format,
            ticket,
            _permit,
        };
        Ok(Some((listener, session)))
    }

    /// The next event. If the subscription was cut off, it subscribes anew. It may be cancelled.
    pub async fn next(&mut self) -> Result<Event> {
        loop {
            if let Some(event) = self.subscription.next().await? {
                return Ok(event);
            }
            let (world, observer) = (self.world.clone(), (self.sender.id.clone(), self.life));
            let (resume, format) = (self.subscription.resume(), self.format);
            let again = async move { world.subscribe(observer, resume, format).await };
            self.subscription = self.restart.get_or_insert_with(|| Box::pin(again)).await?;
            self.restart = None;
        }
    }

    /// What lets its ticket resume it for the next few minutes.
    pub fn extension(&self) -> Option<ticket::Extension> {
        self.ticket.as_ref().map(|ticket| ticket.extend(unix_seconds()))
    }
}

pub fn id_of(event: &Event) -> EventId {
    EventId { cursor: event.cursor, client: event.client, extension: None }
}
