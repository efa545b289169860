//! Letting a client follow one observer, by a stream or by a socket.

use std::sync::Arc;

use axum::Extension;
use futures_util::future::BoxFuture;
use tokio::sync::OwnedSemaphorePermit;

use crate::error::{Error, ErrorKind, Result};
use crate::host::{Grant, HostedWorld, Session, Subscription, Word};
use crate::http::access::Role;
use crate::http::app::{App, CONNECTIONS_PER_SECOND};
use crate::http::event_id::EventId;
use crate::http::extract::EntityPath;
use crate::http::rate::Sender;
use crate::http::ticket::{self, TicketKey, ValidTicket, unix_seconds};
use crate::registry::LocalCopy;
use crate::world::{ClientState, Cursor, Event, Format, Refused, Resume, Terms, WorldState};

pub const VOID: &str = "the ticket's entity was removed, or its sessions were closed";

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
    terms: Terms,
    pub session: Session,
    /// What is left to send, last first, once the game has closed the session.
    farewell: Option<Vec<Event>>,
    ticket: Option<ValidTicket>,
    _permit: OwnedSemaphorePermit,
}

pub enum News {
    Event(Event),
    Refusal(Refused),
    /// Another socket now acts for the entity.
    Replaced,
}

impl Listener {
    /// `None` if the client has had `closed`, and its observer is still missing.
    pub async fn admit(app: &Arc<App>, request: Request) -> Result<Option<Self>> {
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
                    _ if is_void => Err(Error::unauthenticated(VOID)),
                    (Err(unknown), None) => Err(unknown),
                    // A token that resumes is owed its last diff and `closed`, even if the entity is gone.
                    _ => Ok(Some((ticket, mark.and(state.life(&observer))))),
                }
            }
        };
        let Some((ticket, life)) = world.read(check).await? else { return Ok(None) };
        let by_role = if role == Role::Writer { Grant::all() } else { Grant::default() };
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
        let max_bytes = grant.max_bytes.map(|bytes| bytes as usize);
        let terms = Terms { observer: sender.id.clone(), life, format, max_bytes };
        let subscription = world.subscribe(terms.clone(), resume).await?;
        let (restart, farewell) = (None, None);
        Ok(Some(Self {
            world,
            sender,
            grant,
            subscription,
            restart,
            terms,
            session,
            farewell,
            ticket,
            _permit,
        }))
    }

    /// It may be cancelled.
    pub async fn next(&mut self) -> Result<News> {
        let Self { world, subscription, restart, terms, session, farewell, .. } = self;
        loop {
            if let Some(event) = farewell.as_mut().and_then(Vec::pop) {
                return Ok(News::Event(event));
            }
            let redirect = tokio::select! {
                biased;
                word = session.next_word() => match word {
                    Word::Refusal(refused) => return Ok(News::Refusal(refused)),
                    Word::Replaced => return Ok(News::Replaced),
                    Word::Dismissed(redirect) => redirect,
                },
                event = Self::next_event(world, terms, subscription, restart) => return event.map(News::Event),
            };
            let cursor = Cursor { tick: world.status().tick, epoch: Some(world.epoch) };
            farewell.insert(Event::farewell(&world.host.outbox, cursor, redirect)).reverse();
        }
    }

    /// If the subscription was cut off, it subscribes anew.
    async fn next_event(
        world: &Arc<HostedWorld>,
        terms: &Terms,
        subscription: &mut Subscription,
        restart: &mut Option<BoxFuture<'static, Result<Subscription>>>,
    ) -> Result<Event> {
        loop {
            if let Some(event) = subscription.next().await? {
                return Ok(event);
            }
            let (world, terms, resume) = (world.clone(), terms.clone(), subscription.resume());
            let again = async move { world.subscribe(terms, resume).await };
            *subscription = restart.get_or_insert_with(|| Box::pin(again)).await?;
            *restart = None;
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
