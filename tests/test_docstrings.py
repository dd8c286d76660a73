"""Every public name and member has a docstring that describes each of its arguments."""

import inspect
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path

import pytest

import mixdice as md

MODULES = ["", ".methods", ".models", ".problems", ".plots", ".comparison"]
ADAPTERS = {"optuna": ["MixdiceSampler", "Recommendation"], "sklearn": ["MixdiceSearchCV"]}
BUILT_BY_MIXDICE = {"mixdice.Result"}  # their constructors are not public
WITH_EXAMPLE = ["minimize", "maximize", "optimize", "Study", "Result", "compare", "write_report"]


def public_names():
    """Functions and classes, each under the first public name that it has."""
    found = {}
    for suffix in MODULES:
        module = getattr(md, suffix[1:], None) or import_module(f"mixdice{suffix}")
        lazy = "__dir__" in vars(module)
        for name in dir(module) if lazy else getattr(module, "__all__", dir(module)):
            if not name.startswith("_"):
                thing = getattr(module, name)
                if callable(thing) and thing not in found.values():
                    found[f"mixdice{suffix}.{name}"] = thing
    for adapter, names in ADAPTERS.items():
        module = import_module(f"mixdice.adapters.{adapter}")
        found |= {f"{module.__name__}.{name}": getattr(module, name) for name in names}
    return found


PUBLIC = public_names()


def members(kind):
    """The public methods and properties that mixdice defines for a class."""
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("mixdice")]
    defined = {name: member for base in ours for name, member in vars(base).items()}
    kinds = (property, cached_property, classmethod, staticmethod)
    return {
        name: getattr(kind, name)
        for name, member in defined.items()
        if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, kinds))
    }


def docstring(thing):
    """A method may inherit its docstring. A class may not, nor use one that `dataclass` made up."""
    if not inspect.isclass(thing):
        return inspect.getdoc(thing) or ""
    text = inspect.cleandoc(vars(thing).get("__doc__") or "")
    return "" if text.startswith(f"{thing.__name__}(") else text


def arguments(thing):
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return []
    return [name for name in inspect.signature(thing).parameters if name != "self"]


def faults(name, thing, inherited=""):
    """A method may add a remark of its own to the arguments that its base class describes."""
    text = docstring(thing) + inherited
    if not text:
        yield f"{name} has no docstring"
    elif name not in BUILT_BY_MIXDICE:
        described = re.findall(r"^ {4}\**(\w+):", text, re.MULTILINE)
        yield from (f"{name} does not describe {x}" for x in arguments(thing) if x not in described)
    if inspect.isclass(thing):
        for member_name, member in members(thing).items():
            bases = (vars(base).get(member_name) for base in thing.__mro__[1:-1])
            inherited = "".join(f"\n{docstring(x)}" for x in bases if inspect.isfunction(x))
            yield from faults(f"{name}.{member_name}", member, inherited.rstrip())


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_describes_its_arguments_and_members(name):
    found = list(faults(name, PUBLIC[name]))
    assert not found, "\n".join(found)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_in_the_reference(name):
    module, _, short = name.rpartition(".")
    page = ".".join(module.split(".")[:2])
    text = (Path(__file__).parents[1] / "docs" / "api" / f"{page}.rst").read_text("utf-8")
    assert re.search(rf"(:: |^ +){short}($|\()", text, re.MULTILINE)


@pytest.mark.parametrize("name", WITH_EXAMPLE)
def test_a_main_name_has_an_example(name):
    assert ">>> " in docstring(getattr(md, name))


def test_minimize_shares_the_arguments_of_optimize_but_not_its_objectives_or_example():
    text = docstring(md.minimize)
    assert "objectives" not in text and '"value" is minimized' not in text
    assert text.index("Args:") < text.index("Raises:") < text.index("md.minimize(")
