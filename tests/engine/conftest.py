import pytest

from nextfold.engine import processes
from nextfold.runs import reload


@pytest.fixture(scope="package")
def shared_processes():
    """Importing the engine takes seconds, so its process and the reload's outlive each run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(processes, "dismiss", lambda: None)
        patch.setattr(reload, "PRELOAD", (*reload.PRELOAD, *processes.PRELOAD))
        reload.stop_server()
        processes.start_engine()
        reload.keep_server()
        yield
        reload.stop_server()
    processes.dismiss()


@pytest.fixture
def reload_server(shared_processes):
    pass


@pytest.fixture
def only(train):
    """A run whose model is the engine's."""
    defaults = {"engine": "only", "algorithms": "Linear", "blend": False, "budget": 600}
    return lambda data, **options: train(data, **defaults | options)
