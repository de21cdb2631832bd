title: How many instances fill one CPU
description: >-
  Each message takes 10 ms of one CPU and then waits for a database call. With a call of 10 ms, one, two and three instances should
  give 50, 100 and 100 messages a second. With 20 ms, two should give 66 and three 100. Each threshold allows 15% either way.

application: apps/model
brokerSync: 2m
message:
  template: '{"seq": {{seq}}}'

settings: {work.cpu: 10ms, commitCount: 1, startInstancesWhenFlowStarts: true}
backlog: 1000
phases: [{for: 5s}]
windows:
  steady: {from: 1s}

variants:
  10 ms call:
    settings: {work.wait: 10ms}
    sweep: {additionalInstances: [0, 1, 2]}
    thresholds:
      - {when: {additionalInstances: 0}, minThroughput: 42.5, maxThroughput: 57.5}
      - {when: {additionalInstances: 1}, minThroughput: 85, maxThroughput: 115}
      - {when: {additionalInstances: 2}, minThroughput: 85, maxThroughput: 115}
  20 ms call:
    settings: {work.wait: 20ms}
    sweep: {additionalInstances: [1, 2]}
    thresholds:
      - {when: {additionalInstances: 1}, minThroughput: 56.1, maxThroughput: 75.9}
      - {when: {additionalInstances: 2}, minThroughput: 85, maxThroughput: 115}
