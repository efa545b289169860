//! Letting a client follow one observer, by a stream or by a socket.

use std::sync::Arc;

use aoi_formats::Id;
use axum::Extension;
use tokio::sync::OwnedSemaphorePermit;

use crate::error::Result;
use crate::host::{Grant, HostedWorld, Subscription};
use crate::http::access::Role;
use crate::http::app::App;
use crate::http::event_id::EventId;
use crate::http::extract::EntityPath;
use crate::http::ticket::{self, TicketKey, ValidTicket, unix_seconds};
use crate::registry::LocalCopy;
use crate::world::{ClientState, Event, Format, WorldState};

/// What a client comes with.
pub struct Request {
    pub path: EntityPath,
    pub copy: Option<Extension<LocalCopy>>,
    pub role: Role,
    pub ticket: Option<String>,
    /// The last that it has.
    pub id: Option<EventId>,
    pub format: Format,
}

pub struct Listener {
    pub world: Arc<HostedWorld>,
    pub observer: Id,
    pub grant: Grant,
    pub subscription: Subscription,
    format: Format,
    ticket: Option<ValidTicket>,
    _permit: OwnedSemaphorePermit,
}

impl Listener {
    /// `None` if the client has had `closed`, and its observer is still missing.
    pub async fn admit(app: &Arc<App>, request: Request) -> Result<Option<Self>> {
        let Request { path, copy, role, ticket, id, format } = request;
        // The holder of a bad ticket learns nothing, not even which worlds there are.
        let has_ticket = ticket.is_some();
        let hide_cause = move |error| if has_ticket { TicketKey::refusal() } else { error };
        if !has_ticket {
            role.require(Role::Reader)?;
        }
        let world = copy.map_or_else(|| app.registry.find(&path.world), |copy| Ok(copy.0.0));
        let world = world.map_err(hide_cause)?;
        let observer = world.parse_id(&path.id).map_err(hide_cause)?;
        let admit = {
            let (app, observer) = (app.clone(), observer.clone());
            move |state: &WorldState| {
                let key = TicketKey::new(&app.access, state.secret());
                let extension = id.and_then(|id| id.extension);
                let check = |it: String| key.check(&it, &observer, extension, unix_seconds());
                let ticket = ticket.map(check).transpose()?;
                match (state.known(&observer), id.map(|id| id.client)) {
                    (Err(unknown), None) => Err(unknown),
                    (Err(_), Some(ClientState::Closed)) => Ok(None),
                    // One that resumes is owed its last diff and `closed`, even if the entity is gone.
                    _ => Ok(Some((ticket, app.admit_stream()?))),
                }
            }
        };
        let cursor = id.filter(|id| id.client != ClientState::Partial).map(|id| id.cursor);
        let (subscription, admitted) =
            world.subscribe(observer.clone(), cursor, format, admit).await?;
        Ok(admitted.map(|(ticket, _permit)| {
            let by_role = if role == Role::Writer { Grant::ALL } else { Grant::default() };
            let grant = ticket.as_ref().map_or(by_role, |ticket| ticket.grant);
            Self { world, observer, grant, subscription, format, ticket, _permit }
        }))
    }

    /// Goes on with a snapshot, after the subscription was cut off.
    pub async fn restart(&mut self) -> Result<()> {
        let again = self.world.subscribe(self.observer.clone(), None, self.format, |_| Ok(()));
        self.subscription = again.await?.0;
        Ok(())
    }

    /// What lets its ticket resume it for the next few minutes.
    pub fn extension(&self) -> Option<ticket::Extension> {
        self.ticket.as_ref().map(|ticket| ticket.extend(unix_seconds()))
    }
}

pub fn id_of(event: &Event) -> EventId {
    EventId { cursor: event.cursor, client: event.client, extension: None }
}
