from itertools import pairwise, takewhile

from painmon.live import demo_script
from tests.live.bedside import Bedside, kinds


def test_the_monitor_does_what_the_captions_say(tmp_path):
    scenes = list(takewhile(lambda scene: scene.time_s < 1200, demo_script.scenes()))
    with Bedside(tmp_path, armed=True, attended=False) as bed:
        bed.patient = demo_script.theatre()
        shown = []
        for scene, following in pairwise(scenes):
            if scene.event:
                bed.mark(scene.event, withhold_s=scene.withhold_s)
            shown.append([bed.run(1) for _ in range(round(following.time_s - scene.time_s))])
    assert shown[0][round(demo_script.BASELINE_S) - 1].reading.probability is not None
    for scene, snapshots in zip(scenes, shown, strict=False):
        alerts = {kind for snapshot in snapshots[5:] for kind in kinds(snapshot)}
        assert ("pain" in alerts) == (scene.stimulus == "noxious"), scene
        assert ("poor_contact" in alerts) or "lifts" not in scene.caption
        assert not scene.withhold_s or snapshots[-1].reading.status == "withheld"
