use std::pin::Pin;

use super::{Profile, Server};
use crate::contracts::Action;
use crate::local::{ActuatorError, Classification, Probe, Reading};
use crate::mcp::Reply;
use crate::runtime::View;

type Answer<'a, T> = Pin<Box<dyn Future<Output = Result<T, ActuatorError>> + Send + 'a>>;

/// [`Profile`] as a trait object, so that the actuator needs no type parameter.
pub(in crate::mcp) trait ErasedProfile: Send + Sync {
    fn classify<'a>(
        &'a self,
        action: &'a Action,
        server: &'a Server,
    ) -> Answer<'a, Option<Classification>>;
    fn read_back<'a>(&'a self, probe: Probe<'a>, server: &'a Server) -> Answer<'a, Reading>;
    fn notice(&self, action: &Action, reply: &Reply);
    fn observation(&self, view: View, action: &Action) -> Option<Action>;
}

impl<P: Profile> ErasedProfile for P {
    fn classify<'a>(
        &'a self,
        action: &'a Action,
        server: &'a Server,
    ) -> Answer<'a, Option<Classification>> {
        Box::pin(Profile::classify(self, action, server))
    }

    fn read_back<'a>(&'a self, probe: Probe<'a>, server: &'a Server) -> Answer<'a, Reading> {
        Box::pin(Profile::read_back(self, probe, server))
    }

    fn notice(&self, action: &Action, reply: &Reply) {
        Profile::notice(self, action, reply);
    }

    fn observation(&self, view: View, action: &Action) -> Option<Action> {
        Profile::observation(self, view, action)
    }
}
