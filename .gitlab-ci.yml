# Each job calls a script that .ci/run calls too, or that docs/development.md describes. The suites need the shared
# material: set SHARED_DIR to where the runner has it.
image: debian:12

stages: [build, test]

variables:
  SHARED_DIR: $CI_PROJECT_DIR/../shared

build:
  stage: build
  script:
    - bin/build-mesa
    - bin/build all
  artifacts:
    paths: [build]
    expire_in: 1 day

.test:
  stage: test
  needs: [build]
  before_script:
    - bin/setup build mesa suites

unit:
  extends: .test
  script:
    - bin/test
  artifacts:
    reports:
      junit: build/meson-logs/testlog.junit.xml

lint:
  extends: .test
  script:
    - ci/lint

suites:
  extends: .test
  script:
    - ci/run-suites --shared "$SHARED_DIR"

# piglit, dEQP and the shared cases in full, against src/**/ci/TARGET-fails.txt. ci/run-cases takes its shard from
# CI_NODE_INDEX and CI_NODE_TOTAL.
.cases:
  extends: .test
  parallel: 4
  script:
    - for modes in "" $STRESS; do ci/run-cases build "$SHARED_DIR" "$TARGET" --stress "$modes" $OPTIONS; done
  artifacts:
    when: always
    paths: [build/results]
    reports:
      junit: build/results/**/junit.xml

v3d42: {extends: .cases, variables: {TARGET: v3d42, STRESS: fallback-scheduler spill-all}}
v3d71: {extends: .cases, variables: {TARGET: v3d71, STRESS: spill-all}}
v3d33: {extends: .cases, variables: {TARGET: v3d33, OPTIONS: --allow-unsupported}}
a630: {extends: .cases, variables: {TARGET: a630, STRESS: spill-all}}
a660: {extends: .cases, variables: {TARGET: a660}}
a750: {extends: .cases, variables: {TARGET: a750}}
gfx1030: {extends: .cases, variables: {TARGET: gfx1030, STRESS: "skip-optimistic-ra,tight-registers"}}
gfx1033: {extends: .cases, variables: {TARGET: gfx1033}}
gfx1100: {extends: .cases, variables: {TARGET: gfx1100, STRESS: spill-all}}
softpipe: {extends: .cases, variables: {TARGET: softpipe}}
i915: {extends: .cases, variables: {TARGET: i915, OPTIONS: --allow-unsupported}}
r300: {extends: .cases, variables: {TARGET: r300, OPTIONS: --allow-unsupported}}
r500: {extends: .cases, variables: {TARGET: r500, OPTIONS: --allow-unsupported}}

# piglit's, dEQP's and Amber's own programs on Mesa's drivers, against src/mesa/ci/TARGET-fails.txt and, where it exists,
# TARGET-COMPILER-fails.txt. Set DEQP_DIR and AMBER_DIR as docs/simulated-gpu.md describes; without them only piglit runs.
.driver:
  extends: .test
  script:
    - build/tepui exec --target "$TARGET" --compiler "$COMPILER" --
      ci/run-driver-suites --lists src/mesa/ci/"$TARGET" --caselist "$SHARED_DIR/suites/piglit/cases.txt"
      ${AMBER_DIR:+--amber "$AMBER_DIR"} shaders $MORE ${AMBER_DIR:+$VULKAN}
      ${MORE:+${DEQP_DIR:+gles2 gles3 gles31 --deqp "$DEQP_DIR"}}
  parallel: 8
  artifacts:
    when: always
    paths: [build/results]

v3d42-mesa: {extends: .driver, variables: {TARGET: v3d42, COMPILER: mesa, MORE: overridden quick_gl}}
v3d71-mesa: {extends: .driver, variables: {TARGET: v3d71, COMPILER: mesa, MORE: overridden quick_gl}}
v3d42-tepui: {extends: .driver, variables: {TARGET: v3d42, COMPILER: tepui, MORE: overridden quick_gl}}
v3d71-tepui: {extends: .driver, variables: {TARGET: v3d71, COMPILER: tepui, MORE: overridden quick_gl}}
.radeon: {extends: .driver, variables: {MORE: tessellation fp64, VULKAN: amber}}
gfx1030-mesa: {extends: .radeon, variables: {TARGET: gfx1030, COMPILER: mesa}}
gfx1030-tepui: {extends: .radeon, variables: {TARGET: gfx1030, COMPILER: tepui}}
gfx1033-mesa: {extends: .radeon, variables: {TARGET: gfx1033, COMPILER: mesa}}
gfx1033-tepui: {extends: .radeon, variables: {TARGET: gfx1033, COMPILER: tepui}}
gfx1100-mesa: {extends: .radeon, variables: {TARGET: gfx1100, COMPILER: mesa}}
gfx1100-tepui: {extends: .radeon, variables: {TARGET: gfx1100, COMPILER: tepui}}
.adreno: {extends: .driver, variables: {MORE: tessellation, VULKAN: amber}}
a630-mesa: {extends: .adreno, variables: {TARGET: a630, COMPILER: mesa}}
a630-tepui: {extends: .adreno, variables: {TARGET: a630, COMPILER: tepui}}
a660-mesa: {extends: .adreno, variables: {TARGET: a660, COMPILER: mesa}}
a660-tepui: {extends: .adreno, variables: {TARGET: a660, COMPILER: tepui}}
a750-mesa: {extends: .adreno, variables: {TARGET: a750, COMPILER: mesa}}
a750-tepui: {extends: .adreno, variables: {TARGET: a750, COMPILER: tepui}}
# The lists of softpipe and virgl cover no more than the shared piglit cases and some samples.
softpipe-tepui: {extends: .driver, variables: {TARGET: softpipe, COMPILER: tepui}}
virgl-tepui: {extends: .driver, variables: {TARGET: virgl, COMPILER: tepui}}

virgl:
  extends: .test
  script:
    - ci/suites/virgl build "$SHARED_DIR" --full

v3dv:
  extends: .test
  script:
    - ci/check-v3dv "$SHARED_DIR"

stub-drivers:
  extends: .test
  script:
    - bin/build-mesa --stubs
    - ci/check-stub-drivers build "$SHARED_DIR"

arm64:
  extends: .test
  script:
    - ci/check-arm64 "$SHARED_DIR"

packaging:
  stage: test
  needs: []
  script:
    - bin/setup lint
    - ci/check-packaging

subset:
  stage: test
  needs: []
  script:
    - ci/check-packaging subset

threads:
  stage: test
  needs: []
  script:
    - ci/check-threads

sanitizers:
  stage: test
  needs: []
  script:
    - ci/check-sanitizers
