# The course: an entry for each file in scenarios/lessons, in the same order. A file's own description is shown once the
# question is answered, so neither `title` nor `text` may give the answer away. Steps and choices count from 1.
- title: The order of a flag
  text: >-
    kube-apiserver is told which admission plugins to run by a flag. Here it lists AlwaysPullImages first, and
    LimitRanger second. Both change this pod.
  question: Which of the two changes the pod first?
  choices: [AlwaysPullImages, LimitRanger, It differs from request to request]
  answer: 2
  step: 1
  try:
    text: Swap the two names in the flag. The chain stays exactly as it is.
    step: 1
    from: AlwaysPullImages,LimitRanger"
    to: LimitRanger,AlwaysPullImages"

- title: Two kinds of default
  text: >-
    This LimitRange gives a container a CPU request of `100m` if it has none. The second pod sets a limit of 2 CPUs, and
    no request.
  question: Which CPU request does the second pod get?
  choices: ["`100m`, from the LimitRange", "`2`, the same as its limit", None]
  answer: 2
  step: 2
  try:
    text: Give the second pod a request of its own, `250m`. Neither kind of default touches it.
    step: 2
    from: 'resources: {limits: {cpu: "2"}}'
    to: 'resources: {limits: {cpu: "2"}, requests: {cpu: 250m}}'

- title: PodSecurity and a webhook
  text: >-
    The namespace enforces the baseline level, which forbids `hostPID`. A webhook removes that field from the pods that
    have its label. In the server's list of plugins, PodSecurity stands before the webhooks.
  question: What becomes of the second pod, which has `hostPID` and the label?
  choices: [PodSecurity refuses it, It is admitted without `hostPID`, It is admitted with a warning]
  answer: 2
  step: 2
  try:
    text: Let the webhook turn `hostNetwork` on instead. PodSecurity now refuses a field that no user wrote.
    step: 2
    from: "{op: remove, path: /spec/hostPID}"
    to: "{op: add, path: /spec/hostNetwork, value: true}"

- title: Two webhooks, one field
  text: >-
    Two webhooks set a pod's `nodeSelector`. The configuration `05-cheap` asks for spot nodes, and `010-steady` for
    reserved ones.
  question: Which pool does the pod end up in?
  choices: ["`spot`", "`reserved`", "Neither: the conflict is refused"]
  answer: 1
  step: 1
  try:
    text: Rename `010-steady` to `10-steady`. Then open `interactions`, which finds such pairs for you.
    step: 1
    from: "name: 010-steady"
    to: "name: 10-steady"

- title: A sidecar comes late
  text: >-
    ServiceAccount mounts a token in each container, and AlwaysPullImages sets each one's pull policy. Both run before
    the webhook that injects a proxy.
  question: Does the proxy get the token and the pull policy?
  choices: ["No: those plugins have had their turn", It gets only the token, It gets both]
  answer: 3
  step: 1
  try:
    text: Let the webhook allow the pod without a patch. Round two is gone.
    step: 1
    from: 'patch: [{op: add, path: /spec/containers/-, value: {name: proxy, image: "mesh/proxy:1"}}]'
    to: "allowed: true"

- title: Called again
  text: >-
    A webhook with `reinvocationPolicy: IfNeeded` is called again if the object changes after its turn. This one adds a
    proxy whenever it is called. It is the only webhook.
  question: What becomes of the first pod?
  choices: [It gets one proxy, It is stored with two proxies, It is refused as invalid]
  answer: 3
  step: 1
  try:
    text: Make the webhook idempotent. With `unless`, it leaves a pod alone that has the proxy already.
    step: 1
    from: "    - patch:"
    to: "    - unless: {object: {spec: {containers: [{name: proxy}]}}}\n      patch:"

- title: A placeholder account
  text: >-
    The pod names a service account that does not exist. A webhook is there to replace it with `default`.
  question: What becomes of the pod?
  choices: [It is admitted with `default`, It is refused before the webhook is called, It is refused after the webhook]
  answer: 2
  step: 1
  try:
    text: Create the account `placeholder` under `given`. Now the webhook has its turn.
    step: 1
    from: "given:\n"
    to: "given:\n  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: placeholder}}\n"

- title: A webhook names a priority
  text: >-
    The first pod names no PriorityClass. A webhook gives it the class `high`, whose value is 1000, and changes nothing
    else.
  question: What becomes of the first pod?
  choices: [It is admitted with priority 1000, It is admitted with priority 0, It is refused]
  answer: 3
  step: 1
  try:
    text: Give the class the value 0. It now agrees with what Priority wrote in round one.
    step: 1
    from: "value: 1000}"
    to: "value: 0}"

- title: A slow webhook
  text: >-
    This webhook refuses the pod's image, but takes two seconds to say so, and its timeout is one second. The second
    step sets its `failurePolicy` to `Ignore`.
  question: What becomes of the pod in the third step?
  choices: [The webhook refuses it, The timeout refuses it, It is admitted]
  answer: 3
  step: 3
  try:
    text: Raise `timeoutSeconds` to 5. The refusal now arrives in time, and `Ignore` does not ignore that.
    step: 3
    from: "timeoutSeconds: 1"
    to: "timeoutSeconds: 5"

- title: A Deployment and its pods
  text: >-
    The namespace enforces the baseline level, and this Deployment's pods ask for `hostNetwork`, which that forbids.
  question: What does the server answer when the Deployment is created?
  choices: [It refuses the Deployment, It stores the Deployment and warns, It stores the Deployment and says nothing]
  answer: 2
  step: 1
  try:
    text: Set `hostNetwork` to `false`. The controller's pod is admitted.
    step: 1
    from: "hostNetwork: true"
    to: "hostNetwork: false"

- title: What quota counts
  text: >-
    The quota allows requests of `500Mi`. The first pod requests `400Mi`, and its RuntimeClass has an overhead of
    `200Mi`.
  question: Does the first pod fit?
  choices: ["Yes: quota counts what the user wrote", "No: quota counts the overhead too"]
  answer: 2
  step: 1
  try:
    text: Lower the overhead to `100Mi`. The first pod fits exactly, and leaves nothing for the others.
    step: 1
    from: "memory: 200Mi"
    to: "memory: 100Mi"

- title: A sidecar without limits
  text: >-
    The quota allows limits of `600Mi`, and the LimitRange's default is `512Mi`. The second pod has a limit of `128Mi`.
    After LimitRanger has run, a webhook injects a proxy that has none.
  question: What becomes of the second pod?
  choices:
    - It is admitted, and the proxy has no limit
    - Quota refuses it, since the proxy has no limit
    - Quota refuses it, since it comes to `640Mi`
  answer: 3
  step: 2
  try:
    text: Lower the LimitRange's default to `256Mi`. The pod fits, though neither it nor the webhook has changed.
    step: 2
    from: "default: {memory: 512Mi}"
    to: "default: {memory: 256Mi}"

- title: Another order
  text: >-
    This is the webhook of lesson 8, which names a PriorityClass and nothing else. Here `chain` moves Priority behind
    the webhooks, which no real server can do.
  question: What becomes of the pod now?
  choices: [It is admitted with priority 1000, It is admitted with priority 0, It is still refused]
  answer: 1
  step: 1
  try:
    text: Change `after` to `before`, for the real order. The arrows under Plugins and order move any other plugin.
    step: 1
    from: "after: [Mutating"
    to: "before: [Mutating"

- title: What a policy sees
  text: >-
    A validating policy allows only images from `shop/`, and no volumes. The first pod has one such image, no volume,
    and no label for the webhook.
  question: What becomes of the first pod?
  choices: [It is admitted, It is refused for its image, It is refused for a volume]
  answer: 3
  step: 1
  try:
    text: Let the binding `Warn` and not `Deny`, as you would for a new policy.
    step: 1
    from: "[Deny]"
    to: "[Warn]"

- title: A policy and a webhook
  text: >-
    A mutating policy makes every container's root file system read-only, and its `reinvocationPolicy` is `Never`. A
    webhook injects a proxy.
  question: In the first pod, which containers are read-only?
  choices: [Only the app, Only the proxy, Both]
  answer: 1
  step: 1
  try:
    text: Set the policy's `reinvocationPolicy` to `IfNeeded` from the start, and find it again in round two.
    step: 1
    from: "reinvocationPolicy: Never"
    to: "reinvocationPolicy: IfNeeded"

- title: PodSecurityPolicy
  text: >-
    Kubernetes 1.24 is the last release with PodSecurityPolicy. This one demands a user from 1000 to 1999, and the first
    pod names no user.
  question: What becomes of the first pod?
  choices: [It is refused, It is admitted as it is, It is given the user 1000]
  answer: 3
  step: 1
  try:
    text: Remove both flags, so that PodSecurity takes over. All three pods get another answer than before.
    step: 3
    from: '["--enable-admission-plugins=PodSecurityPolicy", "--disable-admission-plugins=PodSecurity"]'
    to: "[]"

- title: A sidecar without a webhook
  text: >-
    On Kubernetes 1.36 a MutatingAdmissionPolicy adds a proxy to the pods that ask for it. The namespace has a LimitRange
    with a default memory limit.
  question: When does the proxy get that limit?
  choices: [In the first round, In the second round, Never]
  answer: 2
  step: 1
  try:
    text: Misspell `labels` in the match condition. The policy is skipped in silence, and only the editor tells you why.
    step: 1
    from: "?labels.mesh"
    to: "?lables.mesh"

- title: Who guards the policies?
  text: >-
    Kubernetes 1.37 can read policies from files. This one forbids deleting a stored policy that has the label
    `keep: "yes"`. An administrator tries to.
  question: What becomes of the first request?
  choices: ["It succeeds: no policy is asked about policies", The policy from the file refuses it]
  answer: 2
  step: 1
  try:
    text: Change the label to `"no"`. Under Old object you see what the guard's expression reads.
    step: 1
    from: 'keep: "yes"'
    to: 'keep: "no"'
