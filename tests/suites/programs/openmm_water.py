"""Takes ten steps of a box of water with OpenMM, on its OpenCL and its reference platform."""

import openmm
from openmm import app, unit

field = app.ForceField("tip3p.xml")
box = app.Modeller(app.Topology(), [])
box.addSolvent(field, boxSize=openmm.Vec3(2, 2, 2))
system = field.createSystem(box.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.9, constraints=app.HBonds)


def energies(platform: str) -> list[float]:
    integrator = openmm.VerletIntegrator(0.001)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))
    context.setPositions(box.positions)
    states = [context.getState(getEnergy=True)]
    integrator.step(10)
    states.append(context.getState(getEnergy=True))
    return [state.getPotentialEnergy().value_in_unit(unit.kilojoule_per_mole) for state in states]


pairs = list(zip(energies("Reference"), energies("OpenCL"), strict=True))
print(pairs)
print("verdict:", "pass" if all(abs(host - device) < 0.1 for host, device in pairs) else "fail")
