import pytest

import floodxai


@pytest.fixture(scope="session")
def valley(sample):
    return sample("susceptibility")


@pytest.fixture(scope="session")
def rasters(valley):
    return {
        "dem": valley / "dem.tif",
        "extra_factors": [valley / "rainfall.tif", valley / "noise.tif"],
        "class_factors": [valley / "soil.tif"],
        "jobs": 1,
    }


@pytest.fixture(scope="session")
def floods(valley):
    return {"inventory": valley / "floods.gpkg", "permanent_water": valley / "water.gpkg"}


@pytest.fixture(scope="session")
def mapped(rasters, floods, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mapped")
    return floodxai.map_susceptibility(
        **rasters,
        **floods,
        samples=3000,
        output=folder / "map.tif",
        model_output=folder / "model.fxai",
        classes_output=folder / "classes.tif",
        unfamiliar_output=folder / "unfamiliar.tif",
    )


@pytest.fixture
def quick_map(valley, tmp_path):
    """Maps the sample with few samples and factors; keywords replace any setting."""

    def run(**changes):
        settings = {
            "dem": valley / "dem.tif",
            "inventory": valley / "floods.gpkg",
            "factors": ["hand_10km2", "distance_10km2", "slope"],
            "samples": 500,
            "no_report": True,
            "jobs": 1,
            "output": tmp_path / "map.tif",
        }
        return floodxai.map_susceptibility(**settings | changes)

    return run
