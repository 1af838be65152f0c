"""The bundled quad's first tick here, which is timed as the rivals' are."""

from nexus_uav import Sim


def first_tick() -> None:
    with Sim("quad", scene="empty", controller="pid") as sim:
        assert sim.step()
