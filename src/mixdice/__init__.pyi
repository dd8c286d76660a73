from . import methods as methods
from . import models as models
from . import problems as problems
from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .errors import Abort as Abort
from .errors import InputError as InputError
from .errors import MixdiceError as MixdiceError
from .errors import SpaceExhausted as SpaceExhausted
from .errors import StorageError as StorageError
from .report import plots as plots
from .report import write_report as write_report
from .space import Binary as Binary
from .space import Categorical as Categorical
from .space import Integer as Integer
from .space import Ordinal as Ordinal
from .space import Real as Real
from .space import Space as Space
from .study.optimize import maximize as maximize
from .study.optimize import minimize as minimize
from .study.optimize import optimize as optimize
from .study.result import Result as Result
from .study.result import Trial as Trial
from .study.study import Study as Study
from .trials.goals import Failure as Failure

__version__: str
