"""What requests cost the service, as each dimension of their input grows."""
