template:
  bootstrap: 5
  includes:
    # The README links to the articles' sources, so that it can be read in a checkout.
    after_body: >
      <script>for (const a of document.querySelectorAll('a[href^="vignettes/"]'))
      a.href = a.getAttribute("href").replace(/^vignettes(.*)Rmd$/, "articles$1html");</script>

reference:
  - title: Fit
    contents: [ols, ols_fit, leastsq-methods, as_lm, leastsq-package]
  - title: Large data
    contents: [absorbed, ols_by, many-fits, large-data, normal_equations]
  - title: Show the work
    contents: [show_work, proof, equation, sum_of_squares, estimator_weights, pictures, teaching, presentation]
  - title: Experiment and practise
    contents: [gauss_markov, autoplot.leastsq_gauss_markov, exercise, exam, check_answer, write_exams]

articles:
  - title: Use
    navbar: ~
    contents: [leastsq, covariances, panels, large-data]
  - title: Teach
    navbar: Teach
    contents: [semester, lesson, lesson-es, lesson-ko, gauss-markov, exercises]
  - title: How it works
    navbar: How it works
    contents: [performance, numerical-notes]
