from wallcross.cli import main


def test_init_writes_project_without_rules_and_is_idempotent(tmp_path):
    (tmp_path / "notes.txt").write_text("user data")
    assert main(["init", str(tmp_path)]) == main(["init", str(tmp_path)]) == 0
    for name in ("notes.txt", "Snakefile", "config/config.yaml", "slurm/config.yaml", "envs/wallcross.yaml"):
        assert (tmp_path / name).is_file()
    assert not (tmp_path / "workflow").exists()


def test_init_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "Snakefile").write_text("user data")
    assert main(["init", str(tmp_path)]) == 1
    assert "Snakefile" in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("Snakefile", "user data")]


def test_upgrade_backs_up_replaced_files_and_keeps_configs_and_results(tmp_path):
    preserved_names = ("config/config.yaml", "slurm/config.yaml", "results/paper/study.json")
    replaced_names = ("Snakefile", "envs/wallcross.yaml", "workflow/rules/common.smk")
    for name in (*preserved_names, *replaced_names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("user data")
    assert main(["init", "--upgrade", str(tmp_path)]) == main(["init", "--upgrade", str(tmp_path)]) == 0
    assert all((tmp_path / name).read_text() == "user data" for name in preserved_names)
    assert all((tmp_path / "backup-1" / name).read_text() == "user data" for name in replaced_names)
    assert "get_workflow_path" in (tmp_path / "Snakefile").read_text()
    assert not (tmp_path / "workflow").exists()
    assert not (tmp_path / "backup-2").exists()


def test_upgrade_rejects_directory_without_project_and_checkout(tmp_path, capsys):
    assert main(["init", "--upgrade", str(tmp_path)]) == 1
    assert "has no Snakefile" in capsys.readouterr().err
    (tmp_path / "Snakefile").write_text("user data")
    (tmp_path / "src/wallcross").mkdir(parents=True)
    assert main(["init", "--upgrade", str(tmp_path)]) == 1
    assert "Upgrade it with git" in capsys.readouterr().err
