//! Python and Node tools.
