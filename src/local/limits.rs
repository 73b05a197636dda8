use std::time::Duration;

/// How long things last in a [`LocalRuntime`](super::LocalRuntime), and how many there may be.
///
/// ```
/// let mut limits = deskgate::local::Limits::default();
/// limits.request_lifetime = std::time::Duration::from_secs(2 * 24 * 60 * 60);
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How long a person has to decide. Default: 15 minutes.
    pub request_lifetime: Duration,
    /// How long an approval can be used once it is given. Default: 15 minutes.
    pub approval_lifetime: Duration,
    /// How long an allowed preview can be acted on, besides its time in queues. Default: 5 minutes.
    pub preview_lifetime: Duration,
    /// How long a lease lasts before dispatch. A running action keeps it. Default: 60 seconds.
    pub lease_lifetime: Duration,
    /// How long to queue for a reservation, and again for the lease. Default: 30 seconds.
    pub queue_wait: Duration,
    /// How long the actuator may take to classify, to perform, or to read back. An action that
    /// takes longer has an unknown outcome. Default: 60 seconds.
    pub action_time: Duration,
    /// How many reservations and leases may be held or queued for at once. Default: 4,096.
    pub max_queue: usize,
    /// How many requests may wait for a person at once. Default: 1,000.
    pub max_pending: usize,
}

impl Default for Limits {
    fn default() -> Self {
        const MINUTE: Duration = Duration::from_secs(60);
        Self {
            request_lifetime: 15 * MINUTE,
            approval_lifetime: 15 * MINUTE,
            preview_lifetime: 5 * MINUTE,
            lease_lifetime: MINUTE,
            queue_wait: MINUTE / 2,
            action_time: MINUTE,
            max_queue: 4096,
            max_pending: 1000,
        }
    }
}
