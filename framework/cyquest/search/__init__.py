"""What an agent is given: settings, a budget, episodes, and the solutions so far."""
