name: Least squares lesson
description: >
  A handout that derives and works a regression on your own data, in English, Spanish or Korean.
create_dir: false
