"""Solves the problems that nmpc kept with CasADi."""

import time
from typing import Any

import casadi as ca
import numpy as np

Nodes = list[dict[str, Any]]
REPEATS = 10


def as_conic(nodes: Nodes) -> tuple[dict[str, Any], np.ndarray]:
    """In the order x0, u0, x1, ... xN that HPIPM wants, with nmpc's own solution in that order."""
    inputs, states = len(nodes[0]["lower"]), len(nodes[0]["dynamics"][0])
    width, steps = inputs + states, len(nodes) - 1
    size, order = steps * width + states + inputs, np.r_[inputs:width, :inputs]
    h, a = np.zeros((size, size)), np.zeros((steps * states, size))
    g, ours, low, high = np.zeros(size), np.zeros(size), np.full(size, -np.inf), np.full(size, np.inf)
    gaps = np.zeros(steps * states)
    for k, node in enumerate(nodes):
        own, rows = slice(k * width, (k + 1) * width), slice(k * states, (k + 1) * states)
        cost, dynamics = np.array(node["cost"]), np.array(node["dynamics"])
        h[own, own] = (np.tril(cost[:-1]) + np.tril(cost[:-1], -1).T)[np.ix_(order, order)]
        g[own], ours[own] = cost[-1, order], np.array(node["solution"])[order]
        low[own][states:], high[own][states:] = node["lower"], node["upper"]
        if k < steps:
            a[rows, own], gaps[rows] = dynamics[order].T, -dynamics[-1]
            a[rows, own.stop : own.stop + states] = -np.eye(states)
    low[:states] = high[:states] = 0
    # The last command acts on nothing and is free, so it is solved for here.
    x, u = slice(0, size - inputs), slice(size - inputs, size)
    gain = np.linalg.solve(h[u, u], h[u, x]).T
    problem = {"h": ca.sparsify(ca.DM(h[x, x] - gain @ h[u, x])), "g": g[x] - gain @ g[u]}
    problem |= {"a": ca.sparsify(ca.DM(a[:, x])), "lba": gaps, "uba": gaps, "lbx": low[x], "ubx": high[x]}
    return problem, ours[x]


def solvers(steps: int, inputs: int, states: int) -> dict[str, tuple[str, dict[str, Any]]]:
    shape = {"N": steps, "nx": [states] * (steps + 1), "nu": [inputs] * steps + [0], "ng": [0] * (steps + 1)}
    listed = {
        f"hpipm {mode}": ("hpipm", shape | {"hpipm": {"mode": mode}}) for mode in ("speed_abs", "speed", "robust")
    }
    return listed | {
        "ipqp": ("ipqp", {"print_header": False, "print_iter": False, "print_info": False}),
        "piqp": ("piqp", {}),
        "osqp": ("osqp", {"osqp": {"verbose": False, "eps_abs": 1e-6, "eps_rel": 1e-6}}),
        "qrqp": ("qrqp", {"print_header": False, "print_iter": False, "print_info": False}),
    }


def race(nodes: Nodes) -> dict[str, dict[str, float]]:
    """By solver: the largest difference of a command, and the least seconds of the solver alone."""
    problem, ours = as_conic(nodes)
    inputs, states = len(nodes[0]["lower"]), len(nodes[0]["dynamics"][0])
    commands = np.arange(len(ours)) % (inputs + states) >= states
    problem = {name: ca.DM(value) for name, value in problem.items()}
    shapes, results = {name: problem[name].sparsity() for name in "ha"}, {}
    for name, (plugin, options) in solvers(len(nodes) - 1, inputs, states).items():
        solver = ca.conic("rival", plugin, shapes, options | {"error_on_fail": False, "record_time": True})
        alone = []
        for _ in range(REPEATS):
            began = time.perf_counter()
            theirs = solver(**problem)["x"]
            call = time.perf_counter() - began
            alone.append(solver.stats().get("t_wall_solver") or call)
        error = np.abs(np.ravel(theirs) - ours)[commands].max()
        results[name] = {"error": float(error), "seconds": min(alone)}
    return results


def times(a: Any, b: Any) -> Any:
    return ca.vertcat(a[3] * b[:3] + b[3] * a[:3] + ca.cross(a[:3], b[:3]), a[3] * b[3] - ca.dot(a[:3], b[:3]))


def conjugate(q: Any) -> Any:
    return ca.vertcat(-q[:3], q[3])


def stepper(vehicle: dict[str, Any], step: float, disturbance: np.ndarray) -> ca.Function:
    """Newton and Euler's laws with flywheel rotors under speed servos, in two substeps of drift, kick and drift."""
    x, u = ca.SX.sym("x", 17), ca.SX.sym("u", 4)
    inertia, axes, arms = (ca.DM(vehicle[name]) for name in ("inertia", "axes", "arms"))
    wheel, thrust_factor, cd, dt = vehicle["wheel"], vehicle["thrust_factor"], vehicle["cd"], step / 2
    turning = ca.solve(inertia, -ca.cross(x[10:13], inertia @ x[10:13] + wheel * axes.T @ x[13:]))
    free = ca.Function(
        "free", [x], [ca.vertcat(x[7:10], times(x[3:7], ca.vertcat(x[10:13], 0)) / 2, 0, 0, 0, turning, 0 * u)]
    )

    def drift(state: Any) -> Any:
        return state + dt / 2 * free(state + dt / 4 * free(state + dt / 6 * free(state)))

    def kick(state: Any) -> Any:
        speeds, wanted = state[13:] - axes @ state[10:13], u * vehicle["top_speed"]
        thrusts, motors = thrust_factor * speeds**2, cd * thrust_factor * wanted**2 + vehicle["kd"] * (wanted - speeds)
        lift = times(times(state[3:7], ca.vertcat(0, 0, -ca.sum1(thrusts), 0)), conjugate(state[3:7]))[:3]
        torque = ca.cross(arms.T @ thrusts, ca.DM([0, 0, -1])) - axes.T @ motors + disturbance[3:]
        acceleration = (lift + disturbance[:3]) / vehicle["mass"] + ca.DM([0, 0, -9.81])
        return state + dt * ca.vertcat(
            ca.DM.zeros(7), acceleration, ca.solve(inertia, torque), (motors - cd * thrusts) / wheel
        )

    return ca.Function("step", [x, u], [drift(kick(drift(drift(kick(drift(x))))))])


def converge(nodes: Nodes, vehicle: dict[str, Any], weights: dict[str, float]) -> dict[str, float]:
    """IPOPT on the nonlinear problem, with its own model, from a standstill. Gives its distance from nmpc's plan."""
    pieces = ("position", "attitude", "velocity", "rate")
    planned = np.array(
        [[*np.concatenate([node["plan"][name] for name in pieces]), *node["rotor_speeds"]] for node in nodes]
    )
    commands = np.array([node["plan"]["controls"] for node in nodes])
    scale = np.r_[np.ones(13), np.full(4, vehicle["top_speed"])]
    step = stepper(vehicle, weights["horizon"] / (len(nodes) - 1), np.array(nodes[0]["disturbance"]))
    opti = ca.Opti()
    states, u, cost = opti.variable(17, len(nodes)), opti.variable(4, len(nodes)), 0
    opti.subject_to(states[:, 0] == planned[0] / scale)
    for k, node in enumerate(nodes):
        x, target, last = (
            states[:, k] * scale,
            {name: ca.DM(value) for name, value in node["target"].items()},
            k == len(nodes) - 1,
        )
        for error, level, third in (
            (x[:3] - target["position"], "position", "height"),
            (2 * times(conjugate(target["attitude"]), x[3:7])[:3], "tilt", "heading"),
            (x[7:10] - target["velocity"], "velocity", "climb"),
            (x[10:13] - target["rate"], "rate", "yawRate"),
        ):
            own = weights[f"{level}Weight"] * ca.sumsqr(error[:2]) + weights[f"{third}Weight"] * error[2] ** 2
            cost += own * (weights["finalFactor"] if last else 1)
        cost += weights["changeWeight"] * ca.sumsqr(u[:, k] - states[13:, k])
        cost += weights["commandWeight"] * ca.sumsqr(u[:, k] - target["controls"])
        before = commands[k] - node["solution"][:4]
        opti.subject_to(opti.bounded(before + node["lower"], u[:, k], before + node["upper"]))
        if not last:
            opti.subject_to(states[:, k + 1] == step(x, u[:, k]) / scale)
        opti.set_initial(states[:, k], planned[0] / scale)
    opti.minimize(cost)
    opti.solver("ipopt", {"print_time": False}, {"print_level": 0, "sb": "yes", "tol": 1e-10})
    solved = opti.solve()
    return {
        "command": float(np.abs(solved.value(u).T - commands).max()),
        "position": float(np.abs(solved.value(states).T - planned)[:, :3].max()),
    }
