"""Takes ten steps of a box of water with the `gmx` that is named, on the device and on the host."""

import re
import subprocess
import sys
from pathlib import Path

TOPOLOGY = '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n[ molecules ]\n'
PARAMETERS = "nsteps=10\ncoulombtype=pme\nrcoulomb=0.9\nrvdw=0.9\nnstcalcenergy=10\n"


def gmx(arguments: str) -> None:
    subprocess.run([sys.argv[1], "-nobackup", *arguments.split()], check=True)


def potential_energies(place: str) -> list[float]:
    gmx(f"mdrun -s water.tpr -ntmpi 1 -ntomp 1 -nb {place} -g {place}.log")
    # The log has rows of headings and rows of numbers, in columns of 15 characters.
    tables = re.findall(r"(?m)^(.*?) {6}Potential.*\n(.*)", Path(f"{place}.log").read_text())
    return [float(numbers[len(before) : len(before) + 15]) for before, numbers in tables]


Path("water.top").write_text(TOPOLOGY)
Path("water.mdp").write_text(PARAMETERS)
gmx("solvate -cs spc216 -box 2.5 -o water.gro -p water.top")
gmx("grompp -f water.mdp -c water.gro -p water.top -o water.tpr -maxwarn 2")
pairs = list(zip(potential_energies("cpu"), potential_energies("gpu"), strict=True))
print(pairs)
print("verdict:", "pass" if pairs and all(abs(device / host - 1) < 0.001 for host, device in pairs) else "fail")
