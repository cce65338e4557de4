"""The user's own folder of configs, and their own primary config."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from cyquest.errors import UserError
from cyquest.overrides.groups import BASE, CHOSEN, CONFIG_FOLDER, config_files

Place = str | os.PathLike[str] | None


def locate(config_dir: Place, config_name: Place) -> tuple[Path | None, str]:
    """The user's folder, and the name of the primary config for Hydra.

    Without a folder, `config_name` is the path of a file.
    """
    if config_dir is not None:
        folder = Path(config_dir).expanduser().absolute()
        if not folder.is_dir():
            raise UserError(f"--config-dir {config_dir} is not a folder")
        if config_name is None:
            return folder, BASE
        file = folder / config_name
    elif config_name is None:
        return None, BASE
    else:
        file = Path(config_name).expanduser().absolute()
        folder = file.parent
    if file.suffix not in (".yaml", ".yml"):
        file = file.with_name(f"{file.name}.yaml")
    if file.is_file():
        return folder, _primary(folder, file)
    if str(config_name) in (BASE, f"{BASE}.yaml"):
        return (None if config_dir is None else folder), BASE
    raise UserError(f"there is no config file {file}")


def check_not_hidden(folder: Path, choices: Mapping[str, str | None]) -> None:
    """Hydra takes cyquest's option where the user's has the same name, and does not say so."""
    for group, choice in choices.items():
        path = f"{group}/{choice}.yaml"
        if (folder / path).is_file() and (CONFIG_FOLDER / path).is_file():
            raise UserError(f"{folder / path} has the name of one of cyquest's own; rename it")


def _primary(folder: Path, file: Path) -> str:
    """The file's own name, if Hydra can take it as it is; otherwise that of a completed copy."""
    name = os.path.relpath(file.with_suffix(""), folder)
    node = _read(file)
    if _builds_on_base(node, folder):
        if name != BASE and file.suffix == ".yaml":
            return name
    else:
        node = _on_base(node)
    # The store has one flat list of primary configs.
    name = f"{file.stem}.cyquest"
    ConfigStore.instance().store(name=name, node=node)
    return name


def _read(file: Path) -> dict[str, Any]:
    node: Any = OmegaConf.to_container(OmegaConf.load(file))
    if not isinstance(node, dict) or not isinstance(node.get("defaults", []), list):
        raise UserError(f"{file} must hold KEY: VALUE lines, and a list under any 'defaults'")
    return node


def _builds_on_base(node: Mapping[str, Any], folder: Path, seen: tuple[str, ...] = ()) -> bool:
    for name in (entry.lstrip("/") for entry in node.get("defaults", []) if isinstance(entry, str)):
        file = folder / f"{name.removesuffix('.yaml')}.yaml"
        if file == folder / f"{BASE}.yaml":
            return True
        if name in seen:
            raise UserError(f"{file} includes itself")
        if file.is_file() and _builds_on_base(_read(file), folder, (*seen, name)):
            return True
    return False


def _on_base(node: dict[str, Any]) -> dict[str, Any]:
    """Put a file that stands alone, such as a run's config.yaml, on top of cyquest's defaults."""
    included, chosen = [], {}
    for entry in node.pop("defaults", []):
        if isinstance(entry, dict) and len(entry) == 1:
            ((key, option),) = entry.items()
            group = key.removeprefix("override ").lstrip("/")
            if group in CHOSEN or key.startswith("override "):
                chosen[group] = option
                continue
        included.append(entry)
    for group in CHOSEN:
        value = node.get(group)
        if isinstance(value, str):
            chosen[group] = node.pop(group)
        elif isinstance(value, dict) and _is_option(group, value.get("name")):
            chosen[group] = value.pop("preset", value.pop("name"))
    own = [] if "_self_" in included else ["_self_"]
    overrides = [{f"override /{group}": option} for group, option in chosen.items()]
    return {"defaults": [f"/{BASE}", *included, *own, *overrides], **node}


def _is_option(group: str, name: Any) -> bool:
    return isinstance(name, str) and (group != "polytope" or name in config_files(group))
