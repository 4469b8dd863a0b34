from service import resources
from service.settings import Settings
from tests.harness import ROOT


def test_the_port_that_kubernetes_injects_is_ignored(monkeypatch):
    monkeypatch.setenv("SVMSERVE_PORT", "tcp://10.96.0.12:80")
    assert Settings().port == 8000


def test_keys_do_not_show_in_the_settings(monkeypatch):
    monkeypatch.setenv("SVMSERVE_ADMIN_KEYS", "first-secret,second-secret")
    assert len(Settings().admin_keys) == 2
    assert "-secret" not in repr(Settings())


def test_a_jobs_memory_follows_the_containers_limit(monkeypatch, tmp_path):
    (tmp_path / "unlimited").write_text("max\n")
    (tmp_path / "limit").write_text(f"{2**30}\n")
    monkeypatch.setattr(resources, "_CGROUP_LIMITS", [tmp_path / n for n in ("absent", "unlimited", "limit")])
    assert Settings().job_memory_mb == 768


def test_every_setting_is_documented():
    manual = (ROOT / "docs/operations.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in manual] == []
