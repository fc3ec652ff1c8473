- id: vividq-shrink
  name: shrink pictures
  description: Make PNG, GIF and WebP files as small as they can be and still look as good.
  language: python
  entry: vividq shrink --in-place
  files: (?i)\.(a?png|gif|webp)$
  require_serial: true # The command uses every core by itself.
