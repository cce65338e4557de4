"""How `dqn` searches when there is an objective.

signals      the number that is forecast for each term, and the fitness that they add up to
regression   linear models that learn online
views        a `Response` as the inputs of such models
forecast     what each move will do to the terms, fitted to the states scored so far
seen         the states scored so far
candidates   a state's most hopeful moves, with their gains and risks
inputs       the candidates as the Q-network sees them
restarts     where a lane goes on when it has stalled, and how greedily
values       the Q-values of any states, outside a search
climb        the lanes, which try the candidates that the Q-network chooses
"""
