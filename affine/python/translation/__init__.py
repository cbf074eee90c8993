"""What every rule works with: the state of a pass, what is known of values, integers and branches."""
