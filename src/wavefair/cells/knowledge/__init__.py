"""What is known of the gains, from reports and from what arrived."""
