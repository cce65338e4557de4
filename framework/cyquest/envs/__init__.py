"""A search as a Gymnasium environment, and as a Stable-Baselines3 `VecEnv`.

Importing this package registers the Gymnasium id `cyquest/Search-v0`.

Examples:
    >>> import gymnasium
    >>> env = gymnasium.make("cyquest.envs:cyquest/Search-v0", overrides=["search=fermat"])
    >>> env.spec.id
    'cyquest/Search-v0'
"""

import gymnasium

gymnasium.register("cyquest/Search-v0", "cyquest.api:registered_env")
