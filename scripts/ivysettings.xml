<!-- Spark's own settings ask a second repository too, which none of our jars needs. -->
<ivysettings>
  <settings defaultResolver="central"/>
  <resolvers><ibiblio name="central" m2compatible="true"/></resolvers>
</ivysettings>
