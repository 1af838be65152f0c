"""--set, --vary and --controls."""

import numpy as np
import pytest

from usd_text import ASSETS, BODY, JOINT, MOTOR, ROTOR, SCENE, over, write

MASS = f"{BODY}.physics:mass"
DECLARING = """over "quad" {
    def Scope "Guidance" (prepend apiSchemas = ["NexusMissionAPI"]) {
        double3[] nexus:waypoints = [(0, 0, 1)]
    }
    def Scope "Estimator" (prepend apiSchemas = ["NexusGroundTruthAPI"]) {}
}"""

KINDS = [
    (BODY, "float physics:mass", "1.7"),
    (BODY, "point3f physics:centerOfMass", "(0.01, -0.003, 0.007)"),
    (BODY, "quatf physics:principalAxes", "(0.9, 0.1, 0.2, 0.3)"),
    (ROTOR, "float nexus:ct", "1.7e-7"),
    (MOTOR, "float newton:kd", "0.0031"),
    (JOINT, "quatf physics:localRot0", "(0.99999, 0.004, 0, 0)"),
    (f"{BODY}/Mag", "float3 nexus:offset", "(0.1, 0.2, 0.3)"),
    (f"{BODY}/Gps", "int nexus:fixType", "5"),
    (f"{BODY}/arm_1/foot", "double radius", "0.021"),
    ("/quad", "token nexus:bodyAxes", '"FRD"'),
    ("/quad/Guidance", "double3[] nexus:waypoints", "[(0.1, 0, 1), (0.7, 0.3, 1.1)]"),
    ("/quad/Guidance", "bool nexus:repeat", "true"),
    ("/quad/Estimator", "rel nexus:inputs:pose", f"<{ROTOR}>"),
    (SCENE, "double nexus:year", "2028.3"),
    (SCENE, "double3 nexus:geodeticOrigin", "(-33.9, 18.4, 1085.1)"),
    (SCENE, "vector3f physics:gravityDirection", "(0.1, 0, -1)"),
]


@pytest.fixture(scope="module")
def declaring(tmp_path_factory):
    return write(tmp_path_factory.mktemp("layers") / "declaring.usda", DECLARING)


@pytest.mark.parametrize(("prim", "declaration", "value"), KINDS, ids=[kind[1] for kind in KINDS])
def test_set_equals_a_layer(fly, declaring, tmp_path, prim, declaration, value):
    ticks = 3 if declaration.startswith(("rel", "token")) else 900  # these two do not fly for long
    flight = ("--layer", declaring, "--max-steps", ticks)
    layered = fly(*flight, "--layer", write(tmp_path / "layer.usda", over(prim, f"{declaration} = {value}")))
    given = fly(*flight, "--set", f"{prim}.{declaration.split()[1]}={value}")
    assert given.stats["state_hash"] == layered.stats["state_hash"] != fly(*flight).stats["state_hash"]
    assert given.receipt["declarations"] == layered.receipt["declarations"]


def test_set_takes_values_as_people_type_them(fly):
    name = f"{BODY}.physics:centerOfMass"
    spellings = [["=0.01,0,0"], ["=(0.01, 0, 0)"], [" = 1e-2, 0, 0"], ["=1,1,1", "=.01,0,0"]]
    assert len({fly(*(f"--set={name}{text}" for text in texts)).stats["state_hash"] for texts in spellings}) == 1


def controls(path, rows):
    path.write_text("t,u0,u1,u2,u3\n" + "".join(f"{t},{u},{u},{u},{u}\n" for t, u in rows))
    return path


@pytest.fixture
def climb(tmp_path):
    """No controller flies it, so true and authored values act alike."""
    return "--controls", controls(tmp_path / "climb.csv", [(0, 0.7), (0.4, 0.7)]), "--start", "0,0,5"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        (MASS, "1700"),
        (f"{BODY}.physics:centerOfMass", "0.01,0.005,0"),
        (f"{BODY}.physics:diagonalInertia", "20,21,33"),
        (f"{ROTOR}.nexus:ct", "1.7e-7"),
        (f"{SCENE}.physics:gravityMagnitude", "371"),
    ],
)
def test_vary_is_in_the_units_of_set(fly, climb, tmp_path, name, value):
    """The vehicle is in grams and the scene in centimetres."""
    sublayer = '(defaultPrim = "{}"\n{}\nsubLayers = [@{}@])\n'.format
    grams = over(BODY, "float physics:mass = 1360\nfloat3 physics:diagonalInertia = (11, 12, 19)")
    grams += over("/Rotor", "float physics:mass = 35\nfloat3 physics:diagonalInertia = (0.024, 0.024, 0.045)")
    quad = sublayer("quad", "kilogramsPerUnit = 0.001", ASSETS / "vehicles/quad.usda") + grams
    empty = sublayer("empty", "metersPerUnit = 0.01", ASSETS / "scenes/empty.usda")
    folder = tmp_path.parent  # shared, so that it is imported once
    files = {"vehicle": write(folder / "grams.usda", quad), "scene": write(folder / "centimetres.usda", empty)}

    def travel(*flags):
        flight = fly(*climb, "--set", f"{BODY}/rotor_2.nexus:ct=1.4e-7", "--record", *flags, **files)
        positions = flight["vehicle/body/airframe"]["position"]
        return positions[-1] - positions[0]

    given = travel("--set", f"{name}={value}")
    assert travel("--vary", f"{name}={value}:{value}") == pytest.approx(given, abs=1e-5)
    assert np.linalg.norm(given - travel()) > 1e-3


def test_a_varied_centre_of_mass_does_not_move_the_start(fly):
    flight = fly("--vary", f"{BODY}.physics:centerOfMass=0.02:0.02", "--start", "0,0,5", "--max-steps", 0)
    assert flight.stats["final_position"] == pytest.approx([0, 0, 5], abs=1e-5)


def test_vary_draws_each_element_within_its_range(fly, plain):
    def offset(world, *flags):
        quiet = ("--set", f"{BODY}/Mag.nexus:noise=0,0,0", "--set", f"{SCENE}.nexus:magneticField=0,0,0")
        flight = fly("--layer", plain["quad"], *quiet, "--first-world", world, "--max-steps", 0, "--record", *flags)
        return flight["vehicle/sensors/mag/mag"]["field"][0]

    draws = np.array([offset(world, "--vary", f"{BODY}/Mag.nexus:offset=1,10,-5:2,20,-4") for world in range(40)])
    shares = (draws - [1, 10, -5]) / [1, 10, 1]
    assert 0 <= shares.min(axis=0).min() <= shares.min(axis=0).max() < 0.2
    assert 0.8 < shares.max(axis=0).min() <= shares.max(axis=0).max() <= 1
    assert np.abs(np.corrcoef(shares.T) - np.eye(3)).max() < 0.5
    alike = [offset(0, "--vary", f"{BODY}/Mag.nexus:offset={span}").tolist() for span in ("1:2", "1,1,1:2,2,2")]
    assert alike[0] == alike[1] != offset(0, "--vary", f"{BODY}/Mag.nexus:offset=1:2", "--seed", 1).tolist()


def test_the_controller_knows_a_set_mass_and_not_a_varied_one(fly):
    def first_command(*flags):
        flight = fly("--max-steps", 0, "--record", "--start", "0,0,2", *flags)
        return flight["vehicle/controllers/Controller/controls"]["controls"][0, 0]

    hover = first_command()
    assert first_command("--vary", f"{MASS}=2:2") == pytest.approx(hover, rel=1e-3)
    assert first_command("--set", f"{MASS}=2") == pytest.approx(hover * (2.14 / 1.5) ** 0.5, rel=0.01)


def played(flight):
    [path] = flight.folder.glob("histories/vehicle/controllers/*/controls.npy")
    return np.load(path)["controls"][:, 0]


def test_controls_hold_until_the_next_row_and_end_on_the_last(fly, tmp_path):
    flight = fly("--controls", controls(tmp_path / "u.csv", [(0.008, 0.25), (0.018, 0.5), (0.04, 0.125)]), "--record")
    assert flight.stats["control_steps"] == 10
    assert played(flight).tolist() == [0, 0, 0.25, 0.25, 0.25, 0.5, 0.5, 0.5, 0.5, 0.5, 0.125]
    speeds = flight["vehicle/joints/rotor_1_joint"]["qd"][:, 0]
    assert abs(speeds[2]) < 1e-3 < 1 < speeds[3]  # a tick's controls drive the next tick's step


def test_coarse_rows_equal_fine_ones(fly, tmp_path):
    levels = [0.6, 0.7, 0.55, 0.6, 0.6]
    coarse = controls(tmp_path / "coarse.csv", [(round(k * 0.1, 3), u) for k, u in enumerate(levels)])
    fine = controls(tmp_path / "fine.csv", [(round(k * 0.001, 3), levels[k // 100]) for k in range(401)])
    first, second = fly("--controls", coarse).stats, fly("--controls", fine).stats
    assert (first["state_hash"], first["control_steps"]) == (second["state_hash"], 100)


def test_controls_need_a_column_for_every_rotor(refusal, climb):
    assert "no column u4" in refusal(*climb, vehicle="hexa")
