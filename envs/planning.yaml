# What the Snakefile itself imports, which `--sdm conda` adds to Snakemake's own process. Snakemake chooses
# the Python. A test keeps these versions equal to those in wallcross.yaml.
channels:
  - conda-forge
dependencies:
  - pip=26.2.1
  - pip:
      - annotated-types==0.9.0
      - cuda-bindings==13.5.1
      - cuda-pathfinder==1.10.2
      - filelock==4.8.0
      - numpy==2.5.5
      - pydantic==2.14.4
      - pydantic-core==2.50.5
      - python-calamine==0.12.0
      - tqdm==4.70.2
      - typing-extensions==4.16.0
      - typing-inspection==0.4.5
