<?xml version="1.0" encoding="UTF-8"?>
<testsuites time="0.053">
<testsuite name="sample.bats" tests="5" failures="1" errors="0" skipped="1" time="0.053" timestamp="2026-12-29T18:18:52" hostname="vm">
    <testcase classname="sample.bats" name="passes" time="0.017" />
    <testcase classname="sample.bats" name="prints" time="0.012">
        <system-out>&#27;[32mgreen&#27;[0m  ÿ ]]&gt; &lt;b&gt; &amp;</system-out>
    </testcase>
    <testcase classname="sample.bats" name="fails" time="0.011">
        <failure type="failure">(in test file sample.bats, line 3)
  `@test &quot;fails&quot; { printf &#39;\033[31mred\033[0m \010 \377 &lt;b&gt; &amp;\n&#39;; false; }&#39; failed
&#27;[31mred&#27;[0m  ÿ &lt;b&gt; &amp;</failure>
    </testcase>
    <testcase classname="sample.bats" name="skipped" time="0">
        <skipped></skipped>
    </testcase>
    <testcase classname="sample.bats" name="odd b &lt;&amp;&gt; c" time="0.013" />

</testsuite>
</testsuites>
